"""The file formats that several families read or write."""
