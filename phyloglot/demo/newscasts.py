"""Renders newscasts: a face in a studio, a name card, headlines, a ticker and footage."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFont

from phyloglot.ffmpeg_program import find_ffmpeg

SIZE = 640, 360
FRAME_RATE = 2
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")
TICKER = "Markets open higher in the capital   +++   Ferry service resumes after the storm   +++   " * 2


@dataclass(frozen=True)
class Shot:
    seconds: int
    pictures: list[Image.Image]  # shown in turn
    studio: str | None = None  # the colour behind a person; None for footage, which fills the screen
    card: str = ""
    headline: str = ""


def _frame(shot: Shot, number: int, font: Path) -> Image.Image:
    picture = shot.pictures[number % len(shot.pictures)].convert("RGB")
    frame = Image.new("RGB", SIZE, shot.studio) if shot.studio else picture.resize(SIZE)
    if shot.studio:
        sway = round(3 * np.sin(number / 2))
        frame.paste(picture.resize((picture.width * 260 // picture.height, 260)), (150 + sway, 12))
    draw = ImageDraw.Draw(frame)

    def write(text: str, place: tuple[int, int], size: int, colour: str) -> None:
        draw.text(place, text, fill=colour, font=ImageFont.truetype(font, size), anchor="lm")

    write("NEWS 8", (550, 22), 16, "white")
    if shot.card:
        draw.rectangle((40, 280, 380, 318), fill="#f2c14e")
        write(shot.card, (52, 299), 20, "black")
    if shot.headline:
        draw.rectangle((20, 278, 620, 320), fill="white")
        write(shot.headline, (32, 299), 24, "#14213d")
    draw.rectangle((0, 332, *SIZE), fill="black")
    write(TICKER, (-(number * 41 % 600), 346), 14, "white")
    return frame


def render(shots: list[Shot], sound: np.ndarray, sample_rate: int, target: Path, font: Path = FONT) -> None:
    timeline = [shot for shot in shots for _ in range(shot.seconds * FRAME_RATE)]
    frames = b"".join(_frame(shot, number, font).tobytes() for number, shot in enumerate(timeline))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        soundfile.write(wav := Path(scratch, "sound.wav"), sound, sample_rate)
        pictures = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -r {FRAME_RATE} -i pipe:"
        # Every build of FFmpeg has these two encoders. Some have none for H.264.
        coding = f"-c:v mpeg4 -q:v 2 -g {FRAME_RATE} -pix_fmt yuv420p -c:a aac -aac_coder fast -b:a 96k"
        command = [find_ffmpeg().path, "-v", "error", "-y", *pictures.split(), "-i", str(wav)]
        subprocess.run([*command, *coding.split(), f"file:{target}"], input=frames, check=True)
