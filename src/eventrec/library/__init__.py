"""The library of a person's photos and answers, and work on whole collections of photos."""
