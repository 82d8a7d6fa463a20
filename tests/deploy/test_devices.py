"""`--device` on the lists that each system gives."""

import sys
from types import SimpleNamespace

import pytest

import antinoise as an

MME, SOUND, WASAPI, KS = "MME", "Windows DirectSound", "Windows WASAPI", "Windows WDM-KS"
WINDOWS = [
    ("Microsoft Sound Mapper - Input", MME, 2, 0),
    ("Microphone Array (Realtek(R) Au", MME, 2, 0),
    ("Analogue 1 + 2 (Scarlett 2i2 US", MME, 2, 0),
    ("Microsoft Sound Mapper - Output", MME, 0, 2),
    ("Speakers (Realtek(R) Audio)", MME, 0, 2),
    ("Speakers (Scarlett 2i2 USB)", MME, 0, 2),
    ("Analogue 1 + 2 (Scarlett 2i2 USB)", SOUND, 2, 0),
    ("Speakers (Scarlett 2i2 USB)", SOUND, 0, 2),
    ("Speakers (Realtek(R) Audio)", WASAPI, 0, 2),
    ("Speakers (Scarlett 2i2 USB)", WASAPI, 0, 2),
    ("Microphone Array (Realtek(R) Audio)", WASAPI, 2, 0),
    ("Analogue 1 + 2 (Scarlett 2i2 USB)", WASAPI, 2, 0),
    ("Speakers 1 (Scarlett wave)", KS, 0, 2),
    ("Speakers 2 (Scarlett wave)", KS, 0, 2),
    ("Line (Scarlett wave)", KS, 2, 0),
]
LINUX = [
    ("HDA Intel PCH: ALC892 Analog (hw:0,0)", "ALSA", 2, 2),
    ("Scarlett 2i2 USB: Audio (hw:1,0)", "ALSA", 2, 2),
    ("sysdefault", "ALSA", 8, 8),
    ("default", "ALSA", 8, 8),
]
MAC = [("MacBook Pro Microphone", "Core Audio", 2, 0), ("MacBook Pro Speakers", "Core Audio", 0, 2)]


class Opened(Exception):
    pass


class PortAudioError(Exception):
    pass


def install(monkeypatch, listed, default):
    """A sounddevice whose WASAPI runs at 48 kHz only, as in shared mode."""
    apis = list(dict.fromkeys(api for _, api, *_ in listed))
    keys = "name", "hostapi", "max_input_channels", "max_output_channels", "default_samplerate"
    devices = [dict(zip(keys, (n, apis.index(a), i, o, 48e3), strict=True)) for n, a, i, o in listed]

    def check(device, channels, samplerate):
        if listed[device][1] == WASAPI and samplerate != 48_000:
            raise PortAudioError("Invalid sample rate")

    def stream(device, samplerate, **settings):
        raise Opened(device, samplerate)

    module = SimpleNamespace(
        query_devices=lambda: devices,
        query_hostapis=lambda: [
            {"name": a, "default_input_device": 10, "default_output_device": 8} for a in apis
        ],
        default=SimpleNamespace(device=default),
        check_input_settings=check,
        check_output_settings=check,
        Stream=stream,
        InputStream=stream,
        PortAudioError=PortAudioError,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)


def opened(card, rate=None):
    rate = rate or card.likely_rate()
    card.check(rate)
    with pytest.raises(Opened) as stop, card.stream(rate, None):
        pass
    return stop.value.args


@pytest.mark.parametrize(
    ("listed", "wanted", "devices", "rate", "apart"),
    [
        (WINDOWS, "Scarlett", (11, 9), 48_000, False),
        (WINDOWS, "scarlett mme", (2, 5), 16_000, False),
        (WINDOWS, "Analogue", (11, 9), 48_000, False),
        (WINDOWS, None, (10, 8), 48_000, False),
        (WINDOWS, 11, (11, 9), 48_000, False),
        (WINDOWS, "5", (2, 5), 16_000, False),
        (WINDOWS, "6,7", (6, 7), 16_000, False),
        (WINDOWS, (11, 8), (11, 8), 48_000, True),
        (WINDOWS, "Scarlett, Realtek", (11, 8), 48_000, True),
        (WINDOWS, "Speakers (Scarlett 2i2 USB), Windows DirectSound", (6, 7), 16_000, False),
        (LINUX, "hw:1,0", (1, 1), 16_000, False),
        (LINUX, "1,0", (1, 0), 16_000, True),
        (LINUX, "hw:0,0,hw:1,0", (0, 1), 16_000, True),
        (LINUX, "default", (3, 3), 16_000, False),
        (LINUX, None, (3, 3), 16_000, False),
        (MAC, "MacBook", (0, 1), 16_000, False),
    ],
)
def test_a_name_a_number_or_a_pair(listed, wanted, devices, rate, apart, monkeypatch, caplog):
    install(monkeypatch, listed, (1, 4) if listed is WINDOWS else (3, 3))
    assert opened(an.SoundCard(wanted)) == (devices, rate)
    assert ("different cards" in caplog.text) == apart


def test_a_plants_rate_takes_the_quickest_host_api_that_runs_at_it(monkeypatch):
    install(monkeypatch, WINDOWS, (1, 4))
    assert opened(an.SoundCard("Scarlett"), 16_000) == ((6, 7), 16_000)
    assert opened(an.SoundCard(), 16_000) == ((1, 4), 16_000)
    assert opened(an.SoundCard("Scarlett", speakers=[])) == (11, 48_000)


@pytest.mark.parametrize(
    ("wanted", "said"),
    [("absent", "11: Analogue"), ("11,5", "on one host API"), ("Speakers", "several"), (99, "matches '99'")],
)
def test_what_names_no_one_card_gets_a_list(wanted, said, monkeypatch, cli):
    install(monkeypatch, WINDOWS, (1, 4))
    result = cli("measure", "--device", wanted, "--out", "rig.npz", check=False)
    assert result.returncode == 1 and said in result.stderr.splitlines()[-1]
