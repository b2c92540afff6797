import subprocess
import sys


def test_the_trainers_can_check_their_input_before_they_load_slow_libraries():
    modules = ("sinter.train", "bof.train", "retrain", "bof.retrain")
    code = "".join(f"import sinterwatch.training.{name}\n" for name in modules)
    command = [sys.executable, "-c", f"{code}import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded and not {"sklearn", "scipy", "onnx"} & set(loaded)
