import subprocess
import sys


def test_using_a_recogniser_does_not_load_the_training_library():
    """Lightning takes seconds to import."""
    uses = "import fourA, fourA.recognition.streams.features; fourA.predict, fourA.evaluate"
    code = f"{uses}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "torch" in loaded and "lightning" not in loaded
