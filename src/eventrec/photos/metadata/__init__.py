"""What a photo's file and the files beside it say: keywords, and when and where it was taken."""
