"""How the names of instruments' files end. The server and the folder watcher both use these."""

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xls", ".xlsx"}
SCAN_SUFFIXES = {".brml", ".chi", ".dat", ".ras", ".rasx", ".raw", ".uxd", ".xrdml", ".xy", ".xye"}
FRAME_SUFFIXES = {".cbf", ".edf", ".gfrm", ".img", ".mar2300", ".mar3450", ".mccd", ".tif", ".tiff"}
