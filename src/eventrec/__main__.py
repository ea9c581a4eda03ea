from eventrec.cli.app import main

main()
