"""Times ingestion of 1080i H.264 at 8 Mbit/s against FFmpeg's plain decode, the floor and a plain script.

    python benchmarks/ingest_speed.py            one recording of 10, 70 and 130 minutes
    python benchmarks/ingest_speed.py scale      14 recordings of an hour, and 1,000 short ones; needs 55 GB of disk
    python benchmarks/ingest_speed.py driver     the driver at 10,000 recordings, and at 1,440 hours

Longer recordings repeat a composed newscast of 10 minutes.
"""

import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import soundfile
from newscasts import DATA, Newscast

from phyloglot.ffmpeg_program import FFMPEG_7_0, find_ffmpeg
from phyloglot.formats.study import IngestSettings
from phyloglot.pipelines.recording import Store
from phyloglot.storage import Location, key_of

OUT = Path(__file__).resolve().parents[1] / "out" / "speed"
CLIP, CLIP_SECONDS, SAMPLE_SECONDS = OUT / "clip.ts", 600, 120


def ffmpeg(options):
    subprocess.run([find_ffmpeg().path, "-nostdin", "-v", "error", "-y", *options.split()], check=True)


def broadcast_clip():
    if not CLIP.exists():
        Newscast(2009, "development", CLIP_SECONDS, (1920, 1080)).render(CLIP, CLIP_SECONDS, broadcast=True)


def repeated(path, minutes, title="news"):
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg(f"-stream_loop -1 -i {CLIP} -t {minutes * 60} -c copy -metadata service_name={title} {path}")


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def an_hour(name, call, seconds):
    wall, cpu = time.perf_counter(), cpu_seconds()
    call()
    wall, cpu = ((now - then) * 3600 / seconds for now, then in ((time.perf_counter(), wall), (cpu_seconds(), cpu)))
    print(f"{name}: {wall:.1f} s an hour, {cpu:.0f} CPU s", flush=True)
    return wall


def plain_script(seconds):
    """Decodes everything, and looks for faces and text once a second, at half size and with OCR's cheap settings."""
    import av
    import cv2

    from phyloglot.models.anchors.faces import DETECTOR_SIZE, FaceReader, crop
    from phyloglot.models.anchors.ocr import Rapid

    faces, ocr = FaceReader(), Rapid()
    with av.open(str(CLIP)) as video:
        video.streams.video[0].thread_type = "AUTO"
        for number, frame in zip(range(25 * seconds), video.decode(video=0), strict=False):
            if number % 25 == 0:
                picture = frame.to_ndarray(width=960, height=540, format="rgb24")
                grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
                [faces.describe(picture, box) for box in faces.boxes(grey, DETECTOR_SIZE)]
                [ocr.read(crop(grey[360:], box)) for box in ocr.boxes(grey[360:])]


def ingest(label):
    """Runs the command on OUT/in, and prints its time and its largest worker, FFmpeg included."""
    shutil.rmtree(OUT / "corpus", ignore_errors=True)
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "phyloglot", "ingest", OUT / "in", "-o", OUT / "corpus"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            assert process.wait(2) == 0
            break
        with suppress(psutil.Error):
            workers = [child for child in process.children(recursive=True) if child.name().startswith("ray::")]
            peak = max([peak, *(sum(p.memory_info().rss for p in (w, *w.children())) for w in workers)])
    seconds = time.perf_counter() - started
    print(f"{label}: {seconds:.1f} s, largest worker {peak / 1e9:.2f} GB", flush=True)
    return seconds


def compare():
    print(f"FFmpeg {find_ffmpeg().version}")
    full = an_hour("Full decode", lambda: ffmpeg(f"-t {SAMPLE_SECONDS} -i {CLIP} -f null -"), SAMPLE_SECONDS)
    floor = (
        f"-bsf:v noise=drop='not(key*lt(mod(pts*tb,2),1))' -i {CLIP} -ar 16000 -ac 1 -fps_mode passthrough -f null -"
    )
    if find_ffmpeg().libavformat >= FFMPEG_7_0:  # an older one cannot pick packets as it reads
        an_hour("Floor, the sound and a keyframe in 2 s", lambda: ffmpeg(floor), CLIP_SECONDS)
    an_hour("Plain script", lambda: plain_script(60), 60)
    times = []
    for minutes in (10, 70, 130):
        repeated(OUT / "in/News/long.ts", minutes)
        times.append(ingest(f"{minutes} minutes"))
    further = (times[-1] - times[0]) / 2
    print(f"Each further hour: {further:.1f} s, {full / further:.1f} times as fast as the full decode")


def scale():
    made = 0
    for hours in (2, 14):
        for made in range(made, hours):  # noqa: B020
            repeated(OUT / f"in/News/{made}.ts", 60, f"news{made}")
        made = hours
        ingest(f"{hours} recordings of an hour")
    shutil.rmtree(OUT / "in")
    (OUT / "in/News").mkdir(parents=True)
    speech = DATA / "speech/czech/fillets-cs-big/00.opus"
    ffmpeg(f"-stream_loop -1 -i {speech} -t 10000 -ar 16000 -f segment -segment_time 10 {OUT}/in/News/%d.wav")
    ingest("1,000 sound files of 10 s")


def driver():
    """Its own CPU time and peak memory, without the workers'."""

    def measured(folder):
        code = (
            "import phyloglot, sys, time; phyloglot.ingest(sys.argv[1], sys.argv[2]); "
            "print(time.process_time(), *[l.split()[1] for l in open('/proc/self/status') if 'VmHWM' in l])"
        )
        started = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-c", code, folder, OUT / "corpus"], stderr=-3, text=True)
        seconds, kilobytes = map(float, printed.split())
        print(f"{folder.name}: {time.perf_counter() - started:.0f} s; driver {seconds:.1f} s, {kilobytes / 1e3:.0f} MB")

    noise = np.random.default_rng(0).normal(0, 0.1, 80_000 + 10_000)
    for count in (100, 10_000):
        shutil.rmtree(OUT / "corpus", ignore_errors=True)
        (folder := OUT / f"in/{count} recordings/News").mkdir(parents=True)
        for number in range(count):
            soundfile.write(folder / f"{number}.wav", noise[number : number + 80_000], 16_000)
        measured(folder.parent)
    measured(folder.parent)  # again, with nothing to do

    # The tables of a large archive: one newscast's stored verdict stands for that of each hour-long recording.
    repeated(OUT / "in/one/News/a.ts", 5)
    measured(OUT / "in/one")
    store = Store(Location.of(OUT / "corpus"), IngestSettings(), key_of([]))
    one = store.outcome(store.receipt([Location.of(OUT / "in/one/News/a.ts").stamp()]))
    for count in (144, 1440):
        for number in range(count):
            (file := Location.of(OUT / f"in/{count} hours/News/{number}.ts")).write("")
            store.receipt([file.stamp()]).finish({"digest": str(number)})
            store.audio(str(number)).finish(one.sound | {"seconds": 3600, "sound": one.sound["sound"][:60] * 12})
            store.anchors(str(number)).finish(one.sight | {"sightings": one.sight["sightings"][:60] * 12})
        measured(OUT / f"in/{count} hours")


if __name__ == "__main__":
    broadcast_clip()
    shutil.rmtree(OUT / "in", ignore_errors=True)
    {"scale": scale, "driver": driver}[sys.argv[1]]() if sys.argv[1:] else compare()
    shutil.rmtree(OUT / "in")
