"""`eventrec review`: a local web application for checking and teaching. See docs/review.md."""
