"""Composes newscasts with known anchor windows. The seed draws the layout, colours, script and running order.

Chinese captions need the Noto CJK fonts (Debian: fonts-noto-cjk).
"""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import imageio_ffmpeg
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DEJAVU = Path(matplotlib.get_data_path(), "fonts", "ttf")
NOTO = Path("/usr/share/fonts/opentype/noto")
FONTS = {
    "latin": [DEJAVU / f"DejaVu{name}.ttf" for name in ("Sans-Bold", "Sans", "Serif-Bold", "Sans-BoldOblique")],
    "chinese": [NOTO / f"Noto{name}.ttc" for name in ("SansCJK-Bold", "SansCJK-Regular", "SerifCJK-Bold")],
}
# Each person's file, and the height of their face as a share of its picture's.
PEOPLE = {
    "development": {"grid_bbaf2n.mpg": 0.45, "grid_brbk7n.mpg": 0.45, "grid_lbax4n.mpg": 0.5,
                    "congress_C001080.jpg": 0.4, "congress_H001034.jpg": 0.4, "congress_H001042.jpg": 0.4,
                    "signer_a_again.mkv": 0.16},
    "test": {"grid_lbbc2a.mpg": 0.5, "grid_lwbsza.mpg": 0.45, "grid_pwij3p.mpg": 0.45, "grid_swiz3n.mpg": 0.45,
             "congress_M001163.jpg": 0.4, "congress_M001188.jpg": 0.4, "congress_T000472.jpg": 0.4,
             "congress_W000793.jpg": 0.4, "signer_b_book.mkv": 0.16, "signer_c_eat.mkv": 0.16},
}  # fmt: skip
SIZES = [(854, 480), (1280, 720), (1920, 1080), (720, 576), (960, 540), (1440, 1080)]
# Where the headline, name card and ticker stand: left and middle, as shares of the picture.
PLACES = [
    ((0.06, 0.82), (0.06, 0.82), 0.955),
    ((0.05, 0.87), (0.55, 0.73), 0.96),
    ((0.2, 0.08), (0.08, 0.8), 0.95),
    ((0.16, 0.76), (0.16, 0.66), 0.87),
    ((0.04, 0.93), (0.6, 0.8), 0.04),
    ((0.25, 0.8), (0.05, 0.7), 0.93),
]
WORDS = {
    "latin": ["Council,Farmers,Elders,Pupils,Fishers,Weavers,Doctors,Rangers",
              "open,demand,restore,welcome,question,plan",
              "mountain road,millet fields,new clinic,harvest fair,river bridge,language school,old canoe"],
    "chinese": ["部落耆老,花蓮縣府,原民會,返鄉青年,蘭嶼漁民,國小學童", "推動,搶救,舉辦,爭取,重建,傳承",
                "傳統織布技藝,小米豐年祭,聯外道路,族語教育,文化健康站,獵場"],
}  # fmt: skip
NAMES = {
    "latin": ["Panay Kumod", "Ciwas Yumin", "Pasuya Tiakiana", "Uni Kʉnʉ"],
    "chinese": ["林美玲", "高志明", "潘雅慧", "陳文雄"],
}
TITLES = {"latin": ["Anchor {}", "{} | Presenter"], "chinese": ["主播 {}", "{} 族語主播"]}


@dataclass(frozen=True)
class Shot:
    seconds: float
    person: int | None = None  # 0 and 1 may be anchors; None is footage
    studio: bool = False
    card: str = ""
    headline: str = ""
    counts: bool = False


@cache
def clip(name):
    path = next((DATA / "video").glob(f"*/{name}"))
    with av.open(str(path)) as video:
        frames = (frame for number, frame in enumerate(video.decode(video=0)) if number % 3 == 0)
        return [frame.to_ndarray(format="rgb24") for frame, _ in zip(frames, range(100), strict=False)]


def there_and_back(frames, position):
    return frames[abs((int(position) + len(frames) - 1) % max(1, 2 * len(frames) - 2) - len(frames) + 1)]


class Newscast:
    def __init__(self, seed, people, seconds, size=None):
        rng = self.rng = np.random.default_rng(seed)
        self.size, self.places = size or SIZES[seed % 6], PLACES[(seed + seed // 6) % 6]
        self.width, self.height = round(self.size[1] * 8 / 9) * 2, self.size[1]  # other sizes are anamorphic
        self.script = ("latin", "chinese")[(seed + seed // 2) % 2]
        self.font = rng.choice(FONTS[self.script])
        self.people = [(name, PEOPLE[people][name]) for name in rng.permutation(list(PEOPLE[people]))]
        self.face, self.across = (0.1, 0.3, 0.16, 0.22)[seed % 4], rng.uniform(0.3, 0.7)
        self.text = rng.uniform(0.042, 0.058)
        dark, light = tuple(rng.integers(0, 90, 3).tolist()), tuple(rng.integers(190, 256, 3).tolist())
        self.ink, self.paper = (dark, light) if rng.random() < 0.5 else (light, dark)
        self.opacity, self.paged = rng.choice([255, 255, 200]), rng.random() < 0.25
        self.studio = cv2.resize(rng.integers(20, 200, (3, 5, 3), np.uint8), (self.width, self.height))
        self.ticker = "   ◆   ".join(self.headline() for _ in range(8))
        self.anchors = (1, 1, 2, 1, 1, 1, 1, 0)[seed % 8]
        self.shots = self.running_order(seconds, early=seed % 3 == 1, titled=self.anchors == 2 or rng.random() < 0.5)

    def headline(self):
        return (" " if self.script == "latin" else "").join(
            self.rng.choice(part.split(",")) for part in WORDS[self.script]
        )

    def running_order(self, seconds, early, titled):
        rng, names = self.rng, NAMES[self.script]
        title = rng.choice(TITLES[self.script]) if titled else "{}"
        shots = [Shot(10), Shot(5, 3, card=names[3]), Shot(10, 3, headline=self.headline()), Shot(15)] * early
        shots = shots if self.anchors else [Shot(25)]
        shots += [Shot(rng.uniform(3, 6), person, True, title.format(names[person])) for person in range(self.anchors)]
        story = 0
        while sum(shot.seconds for shot in shots) < seconds:
            headline, anchor = self.headline(), story % max(1, self.anchors)
            if self.anchors:
                shots.append(Shot(rng.uniform(15, 30), anchor, True, headline=headline, counts=True))
            extras = [
                [Shot(rng.uniform(10, 14), anchor, True)] * bool(self.anchors),
                [
                    Shot(4, 2, True, card=names[2] * bool(self.anchors)),
                    Shot(rng.uniform(10, 14), 2, True, headline=headline),
                ],
                [Shot(rng.uniform(8, 14), int(rng.integers(3, len(self.people))), headline=headline)],
            ]
            shots += extras[story % 3] + [Shot(rng.uniform(4, 9), headline=headline) for _ in range(rng.integers(2, 5))]
            story += 1
        return shots

    def truth(self, windows):
        """For each window, the share of it in which an anchor reads a headline."""
        ends = np.cumsum([shot.seconds for shot in self.shots])
        counts = np.array([shot.counts for shot in self.shots])
        return counts[np.searchsorted(ends, (np.arange(windows * 50) + 0.5) / 10)].reshape(-1, 50).mean(axis=1)

    def footage(self, rng):
        """A function of time: a still or panning view of a part of one of the clips."""
        frames = clip(rng.choice(sorted(path.name for path in (DATA / "video/broll").iterdir())))
        zoom, speed, first = rng.uniform(1.3, 2.5), rng.choice([0, 0.02, 0.05]), rng.integers(100)
        left, top, tint = *rng.random(2), rng.permutation(3)

        def view(time):
            frame = there_and_back(frames, first + time * 8)
            height, width = (int(side / zoom) for side in frame.shape[:2])
            x, y = int(abs((left + speed * time) % 2 - 1) * (frame.shape[1] - width)), int(top * (len(frame) - height))
            return cv2.resize(
                np.ascontiguousarray(frame[y : y + height, x : x + width, tint]), (self.width, self.height)
            )

        return view

    def paste_person(self, picture, person, time, now):
        name, share = self.people[person]
        source = there_and_back(clip(name), time * 8.3)
        scale = self.face * self.height / share / len(source)
        source = cv2.resize(
            source, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
        sway = self.face * self.height * 0.06 * np.array([np.sin(now * 0.9), np.sin(now * 0.37) / 2])
        x = int(self.across * self.width - source.shape[1] / 2 + sway[0])
        y = int(max(0.42 * self.height - len(source) / 2, 0.04 * self.height) + sway[1])
        source = source[: self.height - y, max(0, -x) : self.width - x]
        picture[y : y + len(source), max(0, x) : max(0, x) + source.shape[1]] = source

    @cache  # noqa: B019
    def caption(self, text, size, ink, paper, opacity=255):
        font = ImageFont.truetype(self.font, round(size * self.height))
        image = Image.new("RGBA", (int(font.getlength(text) + font.size), int(font.size * 1.5)), (*paper, opacity))
        ImageDraw.Draw(image).text((font.size / 2, image.height / 2), text, ink, font, anchor="lm")
        return np.asarray(image)

    def overlay(self, picture, caption, left, middle):
        x, y = int(left * self.width), max(0, int(middle * self.height - len(caption) / 2))
        caption = caption[: self.height - y, : self.width - x]
        under, alpha = picture[y : y + len(caption), x : x + caption.shape[1]], caption[0, 0, 3] / 255
        under[:] = cv2.addWeighted(np.ascontiguousarray(caption[..., :3]), alpha, under, 1 - alpha, 0)

    def frames(self, rate):
        start, number, white, black = 0.0, 0, (255, 255, 255), (10, 10, 10)
        for index, shot in enumerate(self.shots):
            view = self.footage(np.random.default_rng([index, int(self.across * 1e6)]))
            while (now := number / rate) < start + shot.seconds:
                picture = self.studio.copy() if shot.studio else view(now - start)
                if shot.studio and shot.headline:  # the story's picture, over the shoulder
                    inset = cv2.resize(view(0), None, fx=0.22, fy=0.26)
                    x, y = int(self.width * (0.74 if self.across < 0.5 else 0.04)), int(self.height * 0.2)
                    picture[y : y + len(inset), x : x + inset.shape[1]] = inset
                if shot.person is not None:
                    self.paste_person(picture, shot.person, now - start, now)
                for text, place, size in ((shot.headline, self.places[0], 1), (shot.card, self.places[1], 0.9)):
                    if text:
                        self.overlay(
                            picture, self.caption(text, self.text * size, self.ink, self.paper, self.opacity), *place
                        )
                band = self.caption(self.ticker * 3, 0.034, white, black)
                moved = (now // 6 * 0.6 if self.paged else now * 0.11) * self.width
                self.overlay(picture, band[:, int(moved) % (band.shape[1] // 3) :], 0.12, self.places[2])
                clock = f"19:{int(now) // 60 % 60:02}:{int(now) % 60:02}"
                self.overlay(picture, self.caption(clock, 0.034, black, white), 0, self.places[2])
                logo = "Island News" if self.script == "latin" else "島嶼新聞"
                self.overlay(picture, self.caption(logo, 0.036, white, (170, 30, 30)), 0.83, 0.15)
                yield picture
                number += 1
            start += shot.seconds

    def render(self, path, seconds, broadcast=False):
        """As `broadcast`: 25 interlaced frames a second at 8 Mbit/s. Otherwise 5, which is quicker to write."""
        path.parent.mkdir(parents=True, exist_ok=True)
        rate = 12.5 if broadcast else 5
        filters = f"scale={self.size[0]}:{self.size[1]},setdar=16/9,format=yuv420p" + ",fps=25" * broadcast
        coding = "-b:v 8M -maxrate 8M -bufsize 8M -g 25 -bf 2" if broadcast else "-crf 26 -g 5"
        options = (
            f"-v error -y -f rawvideo -pix_fmt rgb24 -s {self.width}x{self.height} -r {rate} -i pipe: -stream_loop -1 "
            f"-i {DATA}/speech/czech/fillets-cs-big/00.opus -t {seconds} -vf {filters},noise=c0s=5:c0f=t -c:v libx264 "
            f"-preset superfast -sc_threshold 0 {coding} {'-flags +ildct+ilme' * (self.size[1] == 1080)} "
            "-c:a aac -aac_coder fast -ac 2 -b:a 128k"
        )
        # The wheel's FFmpeg has libx264, and writes the same newscast on every machine.
        with subprocess.Popen(
            [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), path], stdin=subprocess.PIPE
        ) as ffmpeg:
            for picture, _ in zip(self.frames(rate), range(int(seconds * rate)), strict=False):
                ffmpeg.stdin.write(picture.data)
        if ffmpeg.returncode:
            raise SystemExit(f"FFmpeg could not write {path}")
