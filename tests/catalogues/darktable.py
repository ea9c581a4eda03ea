"""Drives darktable 4.2 through its Lua interface, and reads its library."""

from contextlib import contextmanager

from catalogue import Catalogue, Fact

QUIET = ("--disable-opencl", "--conf", "lua/_scripts_install/dont_show=TRUE")
IMPORT = """
darktable.register_event("test", "post-import-film", function() finish() end)
darktable.database.import(folder)
"""
# As a user's change does, this makes darktable write each sidecar from its library.
ADD_KEYWORD = """
local keyword = darktable.tags.create("Seen")
for _, photo in ipairs(darktable.database) do darktable.tags.attach(keyword, photo) end
finish()
"""
EXPORT = """
local png = darktable.new_format("png")
for _, photo in ipairs(darktable.database) do png:write_image(photo, photo.filename .. ".png") end
finish()
"""
SELECT_ALL, KEEP_THE_XMP_EDIT, CLOSE = (118, 70), (256, 246), (791, 429)
COLUMNS = ("orientation", "latitude", "longitude", "altitude", "maker", "model")
QUERIES = (
    *(f"SELECT filename, '{column}', {column} FROM images" for column in COLUMNS),
    # The date of a photo that has none is that of its file, which was made within the last day.
    """SELECT filename, 'date', datetime_taken FROM images
       WHERE datetime_taken < import_timestamp - 86400e6""",
    "SELECT filename, 'stars', flags & 7 FROM images",
    "SELECT filename, 'rejected', flags & 8 FROM images",
    "SELECT filename, 'colour', color FROM images JOIN color_labels ON imgid = id",
    """SELECT filename, CASE key WHEN 0 THEN 'creator' WHEN 2 THEN 'title' WHEN 3 THEN 'caption'
       WHEN 4 THEN 'rights' ELSE 'text ' || key END, value FROM images JOIN meta_data USING (id)""",
    """SELECT filename, 'keyword', replace(name, '|', '/') FROM images
       JOIN tagged_images ON imgid = images.id JOIN tags ON tags.id = tagid
       WHERE name NOT LIKE 'darktable|%'""",
)


class Darktable(Catalogue):
    @property
    def database(self):
        return self.home / ".config/darktable/library.db"

    @contextmanager
    def opened(self, lua: str, *options: str):
        """Start darktable, and wait until the Lua code calls finish()."""
        script = f"""
            local darktable, folder = require "darktable", [[{self.folder}]]
            local function finish() print("script finished") io.flush() end
            darktable.control.sleep(1000)  -- so that the window is up before the work starts
            {lua}"""
        command = ("darktable", *QUIET, *options, "--luacmd", script)
        # On a busy machine darktable sometimes hangs before it shows its window.
        for _ in range(3):
            with self.desktop.running(self.home, *command) as process:
                try:
                    self.desktop.window("^darktable$")
                except TimeoutError:
                    continue
                self.wait_for_output("script finished")
                yield
                self.desktop.window("^darktable$")
                self.desktop.xdotool("key", "ctrl+q")
                process.wait(60)
                return
        raise TimeoutError("darktable never showed its window.")

    def load(self) -> set[Fact]:
        """Import > add to library."""
        with self.opened(IMPORT):
            pass
        return self.shown()

    def take_updated_sidecars(self) -> set[Fact]:
        """Start with "look for updated XMP files on startup", and keep the XMP edits."""
        with self.opened("finish()", "--conf", "run_crawler_on_start=true"):
            self.desktop.window("updated XMP sidecar files found")
            for button in (SELECT_ALL, KEEP_THE_XMP_EDIT, CLOSE):
                self.desktop.xdotool("mousemove", *button, "click", 1, "sleep", 2)
        return self.shown()

    def edit(self) -> None:
        with self.opened(ADD_KEYWORD):
            pass

    def export(self) -> None:
        """Develop each photo, as NAME.png in the home folder."""
        with self.opened(EXPORT):
            pass

    def shown(self) -> set[Fact]:
        return self.read(f"ATTACH '{self.database.with_name('data.db')}' AS data", *QUERIES)
