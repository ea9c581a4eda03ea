"""The library's tables, as the steps that make them. docs/formats.md describes them."""

APPLICATION_ID = 0x45567263  # "EVrc", in the file's header

_FORMAT_1 = """
CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    photo INTEGER,
    orientation INTEGER
);
CREATE INDEX images_by_photo ON images (photo);
CREATE INDEX joined_images ON images (id) WHERE photo != id;

CREATE TABLE files (
    folder BLOB NOT NULL,
    name BLOB NOT NULL,
    image INTEGER NOT NULL REFERENCES images,
    earlier_image INTEGER REFERENCES images,
    missing INTEGER NOT NULL,
    raw INTEGER NOT NULL,
    stamp TEXT,
    companions TEXT,
    inside TEXT,
    local_time INTEGER,
    utc_time INTEGER,
    latitude REAL,
    longitude REAL,
    camera TEXT NOT NULL DEFAULT '',
    keywords TEXT NOT NULL DEFAULT '[]',
    record TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (folder, name)
);
CREATE INDEX files_by_image ON files (image);
CREATE INDEX files_by_stamp ON files (stamp);

CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    source TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX undone_actions ON actions (id) WHERE undone;

CREATE TABLE lists (id INTEGER PRIMARY KEY, texts TEXT NOT NULL UNIQUE);

CREATE TABLE statements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    action INTEGER NOT NULL REFERENCES actions,
    kind TEXT NOT NULL,
    image INTEGER REFERENCES images,
    event TEXT NOT NULL,
    list INTEGER REFERENCES lists
);
CREATE INDEX statements_by_action ON statements (action);
CREATE INDEX statements_by_image ON statements (image);

CREATE TABLE written (
    image INTEGER NOT NULL REFERENCES images,
    event TEXT NOT NULL,
    PRIMARY KEY (image, event)
) WITHOUT ROWID;

CREATE TABLE spaces (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, widths TEXT NOT NULL);

CREATE TABLE vectors (
    space INTEGER NOT NULL REFERENCES spaces,
    photo INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (space, photo)
)
"""

# Step N makes format N from format N - 1. Add steps; never change one that has been released.
MIGRATIONS = [_FORMAT_1]
