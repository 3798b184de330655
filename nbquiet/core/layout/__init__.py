"""A pure function from the transcript to the records that the reader should see."""
