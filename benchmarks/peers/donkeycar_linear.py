"""The Donkeycar side of ../donkeycar.py, which runs this with Donkeycar's own Python.

All is as Donkeycar's template configures it, but for the split: its own holds out single frames at
random, whose neighbours it then learns.
"""

import io
import json
import random
import statistics
import sys
import time
from pathlib import Path

import donkeycar
import numpy as np
import tensorflow as tf
from donkeycar.pipeline import training
from donkeycar.utils import get_model_by_type
from PIL import Image

WORK, BEGAN = Path(sys.argv[1]), float(sys.argv[2])
CAR, TUBS = WORK / "donkeycar", WORK / "tubs"
AXES = {"steering": "user/angle", "speed": "user/throttle"}


def by_tub(records, **_):
    held = [each for each in records if Path(each.base_path).name == "held"]
    rest = [each for each in records if Path(each.base_path).name == "train"]
    random.shuffle(rest)
    return rest, held


def train(config, most_epochs):
    epochs, fit = [], tf.keras.Model.fit

    def note(_, logs):
        epochs.append({"seconds": time.time() - BEGAN, "loss": logs["val_loss"]})

    clock = tf.keras.callbacks.LambdaCallback(on_epoch_end=note)
    tf.keras.Model.fit = lambda *given, callbacks, **more: fit(
        *given, callbacks=[*callbacks, clock], **more
    )
    training.train_test_split = by_tub
    config.MAX_EPOCHS = int(most_epochs) or config.MAX_EPOCHS
    tf.keras.utils.set_random_seed(0)
    training.train(config, f"{TUBS / 'train'},{TUBS / 'held'}", str(CAR / "pilot.h5"), "linear")
    return {"seconds": time.time() - BEGAN, "epochs": epochs}


def score(config, decisions, *names):
    pilot, r2, seconds = get_model_by_type("tflite_linear", config), {}, {}
    pilot.load(str(CAR / "pilot.tflite"))
    for name in names:
        records = list(
            map(json.loads, (TUBS / name / "catalog_0.catalog").read_text().splitlines())
        )
        jpegs = [
            (TUBS / name / "images" / each["cam/image_array"]).read_bytes() for each in records
        ]
        outputs, seconds[name] = [], []
        for jpeg in jpegs:
            began = time.perf_counter()
            outputs.append(pilot.run(np.asarray(Image.open(io.BytesIO(jpeg)))))
            seconds[name].append(time.perf_counter() - began)
        labels = np.array([[each[key] for key in AXES.values()] for each in records])
        errors = np.square(np.reshape(outputs, labels.shape) - labels).mean(axis=0)
        r2[name] = {
            axis: 1 - error / variance if variance else None
            for axis, error, variance in zip(AXES, errors, labels.var(axis=0))
        }
    return {"r2": r2, "decision_ms": 1e3 * statistics.median(seconds["held"][: int(decisions)])}


def main():
    CAR.mkdir(exist_ok=True)
    config = donkeycar.load_config(
        str(Path(donkeycar.__file__).parent / "templates/cfg_complete.py")
    )
    config.CAR_PATH = config.MODELS_PATH = str(CAR)
    config.SHOW_PLOT = False
    result = {"train": train, "score": score}[sys.argv[3]](config, *sys.argv[4:])
    (CAR / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
