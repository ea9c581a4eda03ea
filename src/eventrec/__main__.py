from eventrec.cli.app import program

program()
