"""One cell's output, on its way from the router to the front end."""
