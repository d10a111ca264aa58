"""Reading and writing modules: file formats, other releases' spellings, and limits on input."""
