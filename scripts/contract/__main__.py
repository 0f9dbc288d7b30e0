"""Write schemas/json, schemas/examples and schemas/asyncapi.yaml from the models and the table of topics."""

import argparse
import sys

from scripts.contract.files import BASELINE, FOLDER, Refused, write

parser = argparse.ArgumentParser(prog="python -m scripts.contract", description=__doc__, allow_abbrev=False)
parser.add_argument("--release", action="store_true", help=f"also make this the baseline, in {BASELINE}")
parser.add_argument("--breaking", action="store_true", help="with --release: even if it breaks the last one")
options = parser.parse_args()
if options.breaking and not options.release:
    parser.error("--breaking needs --release")
try:
    for accepted in write(FOLDER, release=options.release, breaking=options.breaking):
        print(f"Breaking: {accepted}")
except Refused as error:
    sys.exit(str(error))
