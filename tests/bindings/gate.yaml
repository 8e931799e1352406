# Added to the matrix of the project whose pin is source.yaml: that commit's known limits go here.
