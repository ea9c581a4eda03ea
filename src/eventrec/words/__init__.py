"""Class names as text: what users give, what a text tower reads, and the built-in lists."""
