"""Turns text into a model's ids and back, with the `tokenizers` package.

text.py encode DIR "some text"    prints 1,2,3
text.py decode DIR 1,2,3          prints the text
"""

import sys
from pathlib import Path

from tokenizers import Tokenizer


def main(arguments: list[str]) -> None:
    if len(arguments) != 3 or arguments[0] not in ("encode", "decode"):
        sys.exit(__doc__)
    action, folder, given = arguments
    path = Path(folder) / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):  # From version 1.0 on, the package has this further step.
            tokenizer = tokenizer.compile()
    except Exception as error:  # The package raises nothing more specific.
        sys.exit(f"error: {path}: {error}")
    if action == "encode":
        print(",".join(map(str, tokenizer.encode(given).ids)))
        return
    ids = given.split(",") if given else []
    for word in ids:
        if not (word.isascii() and word.isdigit() and len(word) < 10 and int(word) < tokenizer.get_vocab_size()):
            sys.exit(f"error: {word!r} is no id of this tokenizer.")
    print(tokenizer.decode(list(map(int, ids)), skip_special_tokens=False))


if __name__ == "__main__":
    main(sys.argv[1:])
