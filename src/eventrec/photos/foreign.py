"""Foreign folders: bins, snapshots, and other programs' libraries, previews and caches.

Each rule needs a name or a file that only the program uses, so that a person's own "Previews" or
"Trash" is never taken for one. Names are compared in lower case.
"""

import re
from collections.abc import Collection

_NAMES = (
    r"#recycle|#snapshot|@eadir|@sharesnap|@tmp|@synologydrive|@synoresource",  # Synology
    r"@recycle|@recently-snapshot|\.?@__thumb|@transcode",  # QNAP
    r"[.~]snapshots?|\.zfs|\.snap|\.ckpt.*",  # NetApp, Btrfs, ZFS, Ceph and Dell
    r"\$recycle\.bin|system volume information",  # Windows
    r"\.trash(es|-\d+)?|\.recycle|lost\+found",  # macOS, Linux and Samba
    r"network trash folder|backups\.backupdb|.*\.sparsebundle",  # macOS
    r"iphoto library|ipod photo cache|.*\.(migrated)?(photos?|ap)library|.*\.apvault",  # Apple
    r".*\.(imovielibrary|fcpbundle)",  # Apple's video editors
    r".*\.(lrdata|lrlibrary|lrcat-data|cocatalog)",  # Lightroom and Capture One
    r"\.stversions|\.sync|\.dropbox\.cache",  # Syncthing, Resilio and Dropbox
    r"files_trashbin|files_versions|appdata_oc[a-z0-9]{10}",  # Nextcloud
    r"\.dtrash|\.picasaoriginals|\.thumbnails|\.photoprism",  # digiKam, Picasa and others
)
_NAME = re.compile("|".join(_NAMES), re.DOTALL)

# A folder that holds all of one row is foreign, whatever its name.
_CONTENTS = (
    ("cachedir.tag",),  # the standard mark of a cache
    (".immich",),  # Immich puts it in each of its folders
    ("serial", "cache", "sidecar"),  # PhotoPrism's storage
    ("config", "cache", "sidecar"),
    ("albumdata.xml", "library6.iphoto"),  # an iPhoto library that has been renamed
)
# Names that a person might choose too, each with what the program keeps in that folder.
_NAMES_WITH_CONTENTS = {
    "captureone": re.compile(r"cache|settings\d+"),
    "recycler": re.compile(r"info2|s-1-5-[\d-]+"),  # the bins of older Windows
    "recycled": re.compile(r"info2"),
}


def has_foreign_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name.lower()))


def has_foreign_contents(name: str, contents: Collection[str]) -> bool:
    """`contents` holds the lower-case names of what is in the folder."""
    if any(all(mark in contents for mark in marks) for marks in _CONTENTS):
        return True
    inside = _NAMES_WITH_CONTENTS.get(name.lower())
    return bool(inside and any(map(inside.fullmatch, contents)))


def is_session_bin(name: str, beside: Collection[str]) -> bool:
    """Capture One calls the bin of a session "Trash"."""
    return name.lower() == "trash" and any(other.endswith(".cosessiondb") for other in beside)
