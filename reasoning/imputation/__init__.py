"""SemImput: sensor states, their segmentation by windows, and the readings that are missing from them."""
