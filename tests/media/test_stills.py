import io

import cv2
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps
from scenes import decoded, psnr, shared, texture

import camerawork as cw
from camerawork.media.colour_space import PRIMARIES, space_of
from camerawork.media.stills import read_picture

SRGB_PROFILE = ImageCms.createProfile("sRGB")


def as_a_viewer_shows(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if icc := image.info.get("icc_profile"):
        return ImageCms.profileToProfile(image, io.BytesIO(icc), SRGB_PROFILE, 1, "RGB")
    return image.convert("RGB")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_orientation(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(texture(20, 30)).save(tmp_path / "a.png", exif=exif)
    Image.fromarray(texture(20, 30)).save(path := tmp_path / f"b{suffix}", exif=exif)
    assert np.array_equal(cw.render(path)[0], as_a_viewer_shows(tmp_path / "a.png"))


@pytest.mark.parametrize("mode", ["L", "P", "1", "CMYK"])
def test_pillow_modes(mode, tmp_path):
    Image.fromarray(texture()).convert(mode).save(path := tmp_path / "a.tif")
    assert np.array_equal(cw.render(path)[0], as_a_viewer_shows(path))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_are_kept(suffix, cli):
    codes = np.random.default_rng(0).integers(2**16, size=(9, 7, 3), dtype=np.uint16)
    cv2.imwrite(f"in{suffix}", codes)
    cli("render", f"in{suffix}", "-o", f"out{suffix}")
    assert np.array_equal(cv2.imread(f"out{suffix}", cv2.IMREAD_UNCHANGED), codes)


def test_a_sixteen_bit_tiff_is_turned_upright(tmp_path):
    codes = texture(8, 12).astype(np.uint16) * 250
    tifffile.imwrite(tmp_path / "a.tif", codes, extratags=[(274, "H", 1, 6)])
    assert np.array_equal(read_picture(tmp_path / "a.tif").values, np.rot90(codes, -1))


def test_wide_gamut_survives_in_stills_and_is_converted_for_the_api(cli):
    codes = np.full((16, 16, 3), (234, 51, 35), np.uint8)  # sRGB's red, in Display P3
    codes[8:] = (0, 255, 0)  # outside sRGB
    Image.fromarray(codes).save("p3.png", icc_profile=space_of(PRIMARIES["Display P3"]).icc)
    assert cw.render("p3.png")[0].getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)
    cli("render", "p3.png", "-o", "out.png")
    assert np.array_equal(Image.open("out.png"), codes)
    assert np.array_equal(as_a_viewer_shows("out.png"), as_a_viewer_shows("p3.png"))


def test_alpha_moves_with_the_picture_and_hidden_colour_never_bleeds(cli):
    rgba = np.full((40, 40, 4), (0, 255, 0, 0), np.uint8)
    rgba[10:30, 10:30] = (200, 0, 0, 255)
    Image.fromarray(rgba).save("in.png")
    cli("render", "in.png", "--zoom", "0.33", "-o", "out.png")
    result = np.asarray(Image.open("out.png"))
    assert result[..., 3].sum() / 255 == pytest.approx(400 * 1.33**2, rel=0.05)
    assert result[result[..., 3] > 0][:, 1].max() == 0
    cli("render", "in.png", "-o", "out.jpg")
    assert Image.open("out.jpg").getpixel((0, 0)) == (255, 255, 255)


def test_exr_stays_linear_and_unclipped(cli):
    values = (decoded(texture()) * 20).astype(np.float32)
    OpenEXR.File({}, {"RGB": values}).write("in.exr")
    cli("render", "in.exr", "-o", "out.exr")
    assert np.array_equal(OpenEXR.File("out.exr").channels()["RGB"].pixels, values)


def test_heic(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(texture())).save(tmp_path / "a.heic", quality=95)
    assert psnr(cw.render(tmp_path / "a.heic")[0], texture()) > 35


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".tif"])
def test_exif_sets_the_source_and_no_personal_data_is_written(suffix, cli, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Secret Owner"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[1] = "N"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 70
    Image.fromarray(texture()).save("in.jpg", exif=exif)
    cli("render", "in.jpg", "--focal-length", "70mm", "-o", f"out{suffix}")
    result = Image.open(f"out{suffix}")
    assert psnr(result.convert("RGB"), Image.open("in.jpg")) > 35
    assert result.info["icc_profile"]
    assert not result.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert b"Secret" not in (tmp_path / f"out{suffix}").read_bytes()


def test_contents_decide_the_format_and_damage_is_named(cli, tmp_path):
    Image.fromarray(texture()).save("caf\u00e9 photo.jpg", "PNG")
    assert np.array_equal(cw.render("caf\u00e9 photo.jpg")[0], texture())
    whole = (tmp_path / "caf\u00e9 photo.jpg").read_bytes()
    for content, cause in (
        (whole[:4000], "damaged"),
        (b"", "empty"),
        (b"#EXTM3U\n#EXTINF:1,\na.ts\n", "damaged"),
    ):
        (tmp_path / "bad.png").write_bytes(content)
        assert cause in cli("render", "bad.png", "-o", "out.png", status=2)
    assert "No such file" in cli("render", "none.png", "-o", "out.png", status=2)
    assert not list(tmp_path.glob("*out*")) + list(tmp_path.glob(".camerawork*"))


def test_floats_from_0_to_1_must_say_what_they_are():
    with pytest.raises(cw.UserError, match="linear=True"):
        cw.render(texture() / 255)
    assert np.array_equal(cw.render(texture() / 255, linear=False)[0], texture())
    assert np.array_equal(cw.render(decoded(texture()), linear=True)[0], texture())


@pytest.mark.parametrize(
    "name",
    [
        "adobe_rgb.jpg",
        "display_p3.jpg",
        "cmyk.jpg",
        "lossy.webp",
        "photo.avif",
        "orientation_6.jpg",
        "orientation_7.jpg",
    ],
)
def test_real_files_look_as_in_a_colour_managed_viewer(name):
    path = shared(f"samples/formats/{name}")
    assert psnr(cw.render(path)[0], as_a_viewer_shows(path)) > 45


@pytest.mark.parametrize(
    ("name", "size", "bits", "has_alpha"),
    [
        ("colorchart.dng", (1734, 1156), 16, False), ("linear.exr", (600, 400), 16, False),
        ("rgb16.tiff", (100, 40), 16, False), ("rgb16.png", (32, 32), 16, False),
        ("grey16.png", (32, 32), 16, False), ("grey.png", (768, 512), 8, False),
        ("rgba.png", (162, 150), 8, True), ("palette_alpha.png", (162, 150), 8, True),
    ],
)  # fmt: skip
def test_real_files_read_as_described(name, size, bits, has_alpha):
    picture = read_picture(shared(f"samples/formats/{name}"))
    assert (picture.size, picture.bits, picture.alpha is not None) == (size, bits, has_alpha)
    assert 20 < picture.codes().mean() < 235


def test_an_iphone_portrait_brings_its_depth():
    picture = read_picture(shared("samples/rgbd/iphone_portrait_pug.heic"))
    assert (picture.size, picture.depth_m.shape) == ((4032, 3024), (576, 768))
    assert picture.depth_m.min() == pytest.approx(1 / 4.383, rel=0.01)
    assert picture.depth_m[400, 340] < picture.depth_m[100, 400]
