"""Tables written as Parquet, as workbooks and as zip archives."""

import io
import zipfile

import polars as pl
import xlsxwriter


def parquet(columns, **options):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file, **options)
    return file.getvalue()


def workbook(first_row=0, first_column=0, hidden=(), **sheets):
    """Each sheet is a list of rows, or a dictionary of cells by row and column."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if isinstance(rows, list):
                rows = {(y, x): cell for y, row in enumerate(rows) for x, cell in enumerate(row)}
            for (row, column), cell in rows.items():
                sheet.write(first_row + row, first_column + column, cell)
            sheet.hide() if name in hidden else sheet.activate()
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
