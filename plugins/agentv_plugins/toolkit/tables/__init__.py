"""CSV files and workbooks as rows of named cells, however they were saved."""
