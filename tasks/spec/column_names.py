"""What a column's name says of its numbers."""

import re

_LONGITUDE = re.compile(r"(?<![a-z])(lon|lng|long)(?![a-z])|longitud|^x.*wgs|经度|經度")
_LATITUDE = re.compile(r"(?<![a-z])lat(?![a-z])|latitud|^y.*wgs|纬度|緯度")
_CODE = re.compile(r"(?<![a-z])(id|key|zip|plz|fips)(?![a-z])|code(?![a-z])")


def _words(names: tuple[str | None, ...]) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(filter(None, names))).lower()


def is_longitude(*names: str | None) -> bool:
    return bool(_LONGITUDE.search(_words(names)))


def is_latitude(*names: str | None) -> bool:
    return bool(_LATITUDE.search(_words(names)))


def is_code(*names: str | None) -> bool:
    """Whether its numbers name things, so that bins of them would mean nothing."""
    return bool(_CODE.search(_words(names)))
