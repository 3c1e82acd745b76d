"""One table of two columns and three states, and the ways in which people save it."""

import numpy as np

STATES = np.repeat([0, 1, 2, 0, 2, 1], 100)
MEANS = np.array([[0.0, 0], [6, 0], [0, 6]])
VALUES = (MEANS[STATES] + np.random.default_rng(0).normal(size=(600, 2)))[::3].round(3)
HEADER = "time,left,right\n"
BODY = "".join(f"{time},{left:.3f},{right:.3f}\n" for time, (left, right) in enumerate(VALUES))
PLAIN = HEADER + BODY


def continental(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


FORMS = {
    "plain": PLAIN,
    "semicolons and decimal commas": continental(PLAIN),
    "semicolons and decimal points": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "tabs and decimal commas": continental(PLAIN).replace(";", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": "# " + PLAIN.replace(",", "   "),
    "spaces around separators": PLAIN.replace(",", " , "),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no final newline": PLAIN.rstrip(),
    "bare title": "Run 7\n" + PLAIN,
    "padded title": "Run 7,,\n" + PLAIN,
    "title as wide as the table": "Site 4, north door, morning\n" + PLAIN,
    "year as title": "2025,,\n,,\n" + PLAIN,
    "export details": "Exported,2025-03-04\nRows,200\n\n" + PLAIN,
    "long preamble": "# setting: 3\n" * 150 + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "code fence": f"```csv\n{PLAIN}```\n",
    "groups above the names": "clock,hands,hands\n" + PLAIN,
    "units below the names": HEADER + "s,mm,kg\n" + BODY,
    "blank line": PLAIN.replace("\n100,", "\n\n  \n100,"),
    "rows of separators": PLAIN + ",,\n,,\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "quotes": quoted(PLAIN),
    "quoted decimal commas": quoted(PLAIN).replace(".", ","),
    "letter case": HEADER.upper() + BODY,
    "typographic minus": PLAIN.replace("-", "−"),
    "all together": "\ufeff" + continental(f"Run 7,,\n{PLAIN},,\n,,\n").replace("\n", "\r\n"),
}


def save(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path
