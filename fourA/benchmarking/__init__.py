"""From a data set as distributed to the table of a paper, by a recipe."""
