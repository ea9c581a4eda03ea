"""Drives digiKam 7.9 through its menus, and reads its database."""

import sqlite3
from contextlib import closing, contextmanager

from catalogue import Catalogue, Fact
from desktop import until

COLUMNS = {
    "ImageInformation": ("digitizationDate", "orientation"),
    "ImagePositions": ("latitudeNumber", "longitudeNumber", "altitude"),
    "ImageMetadata": ("make", "model"),
}
QUERIES = (
    *(
        f"SELECT name, '{column}', {column} FROM Images JOIN {table} ON imageid = Images.id"
        for table, columns in COLUMNS.items()
        for column in columns
    ),
    *(
        f"SELECT name, property, value FROM Images JOIN {table} ON imageid = Images.id"
        for table in ("ImageCopyright", "ImageProperties")
    ),
    # It has two ways to say "no stars": -1 and 0.
    "SELECT name, 'rating', max(rating, 0) FROM Images JOIN ImageInformation ON imageid = id",
    # The date of a photo that has none is that of its file.
    """SELECT name, 'date', creationDate FROM Images JOIN ImageInformation ON imageid = Images.id
       WHERE digitizationDate IS NOT NULL""",
    """SELECT name, CASE type WHEN 1 THEN 'caption' WHEN 2 THEN 'headline' ELSE 'title' END, comment
       FROM Images JOIN ImageComments ON imageid = Images.id""",
    # Colour and pick labels are stored as children of a hidden tag.
    """SELECT Images.name, iif(parent.name = '_Digikam_Internal_Tags_', 'label', 'keyword'),
       coalesce(parent.name || '/', '') || tag.name FROM Images
       JOIN ImageTags ON imageid = Images.id JOIN Tags tag ON tag.id = tagid
       LEFT JOIN Tags parent ON parent.id = tag.pid""",
)
# Not "Color Label": digiKam saves that as photoshop:Urgency too, and reads it back as stars.
SAVED = ("Tags", "EXIF Comments", "Rating", "Pick Label", "Template")


class Digikam(Catalogue):
    def __init__(self, desktop, home, folder):
        super().__init__(desktop, home, folder)
        self.database = home / "digikam4.db"
        self.database.touch()
        names = [f"Database Name{kind}" for kind in ("", " Thumbnails", " Face", " Similarity")]
        self.configure(
            "Database Settings", {"Database Type": "QSQLITE"} | dict.fromkeys(names, home)
        )
        # With these two groups there is no first-run assistant.
        self.configure("General Settings", {"Version": "7.9.0", "Show Splash": "false"})
        self.configure("Album Settings", {"Album Path": folder})
        with desktop.running(home, "digikam"):
            desktop.window("Configure")  # It has made its tables, and asks for a collection.
        with closing(sqlite3.connect(self.database)) as database, database:
            database.execute(
                "INSERT INTO AlbumRoots (label, status, type, identifier, specificPath)"
                " VALUES ('photos', 0, 1, ?, '/')",
                [f"volumeid:?path={folder}"],
            )

    def configure(self, group: str, settings: dict) -> None:
        path = self.home / ".config/digikamrc"
        path.parent.mkdir(exist_ok=True)
        # KDE merges a group that appears twice, and takes a setting's last value.
        with path.open("a") as file:
            print(f"\n[{group}]", file=file)
            file.writelines(f"{name}={value}\n" for name, value in settings.items())

    def read_sidecars(self) -> None:
        """Settings > Configure digiKam > Metadata > Sidecars > Read from sidecar files."""
        self.configure("Metadata Settings", {"Use XMP Sidecar For Reading": "true"})

    @contextmanager
    def opened(self):
        """Start digiKam, let it scan the collection, and show the album."""
        desktop = self.desktop
        command = ("env", "QT_LOGGING_RULES=digikam.general=true;digikam.database=true", "digikam")
        with desktop.running(self.home, *command) as process:
            desktop.window("Download required files")
            desktop.xdotool("key", "Escape")  # declines the face models
            until(lambda: not desktop.windows("Download"), "the dialog to close")
            self.wait_for_output("Complete scan took")
            window = desktop.window("digikam", by="--class")
            desktop.xdotool("windowsize", "--sync", window, 1600, 1000)
            desktop.xdotool("mousemove", 88, 120, "click", 1, "sleep", 1)
            yield
            desktop.xdotool("windowfocus", "--sync", window, "key", "ctrl+q")
            process.wait(60)

    def album_menu(self, key: str) -> None:
        since = len(self.output())
        self.desktop.xdotool("key", "--delay", 300, "alt+a", key)
        self.wait_for_output("Event is dispatched", since)  # its notice that a job is done

    def load(self) -> set[Fact]:
        with self.opened():
            pass
        return self.shown()

    def reread(self) -> set[Fact]:
        """Album > Reread Metadata From Files."""
        with self.opened():
            self.album_menu("m")
        return self.shown()

    def write(self, *, sidecars: bool) -> None:
        """Album > Write Metadata to Files, with writing turned on."""
        saved = {f"Save {what}": "true" for what in SAVED}
        self.configure("Metadata Settings", saved | {"Metadata Writing Mode": int(sidecars)})
        with self.opened():
            self.album_menu("w")

    def shown(self) -> set[Fact]:
        return self.read(*QUERIES)
