"""Which suffix names which of the formats that are both read and written."""

XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")
PARQUET_SUFFIXES = (".parquet", ".pq")
FORMATS = {
    **dict.fromkeys(XLIFF_SUFFIXES, "XLIFF"),
    **dict.fromkeys((".po", ".pot"), "PO"),
    **dict.fromkeys((".tsv", ".tab"), "TSV"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    ".csv": "CSV",
    ".xlsx": "xlsx",
    ".tmx": "TMX",
}
