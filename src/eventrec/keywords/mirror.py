"""Keeps a sidecar that eventrec created in step with the metadata of its photo."""

from collections.abc import Sequence

from eventrec.keywords.inherited import filled_in, properties_of, worth_copying
from eventrec.photos.find import is_raw
from eventrec.photos.metadata.copies import COPIED, Copies, digest
from eventrec.photos.metadata.embedded import Blocks
from eventrec.photos.metadata.fields import FIELDS
from eventrec.photos.metadata.record import ADDED, CREATED, suffix
from eventrec.photos.metadata.xmp import Packet, Properties, full_name

_KEYWORDS_AND_RECORDS = set(map(full_name, (*FIELDS, ADDED, CREATED, COPIED)))


class Mirror(Copies):
    @property
    def is_active(self) -> bool:
        """Whether eventrec created the sidecar."""
        return bool(self.photo) or self.packet.made_here

    def is_untouched(self) -> bool:
        """Whether, keywords apart, the sidecar has its copies and nothing else."""
        properties = self.packet.properties()
        others = properties.keys() - _KEYWORDS_AND_RECORDS
        return others == self.digests.keys() == set(self.untouched(properties))

    def follow(self, photo: str, blocks: Blocks, other_sidecars: Sequence[Packet]) -> bool:
        """Copy what has changed in the photo, unless it was changed here too.

        Returns whether anything was. Of two files that share a sidecar, the raw one is followed.
        """
        is_anothers = self.photo and suffix(self.photo) != suffix(photo)
        if is_anothers and (is_raw(self.photo) or not is_raw(photo)):
            return False
        source = properties_of(blocks)
        for packet in other_sidecars:
            source |= _originals(packet)
        source = worth_copying(source, is_raw(photo))
        digests = {name: digest(element) or "" for name, element in source.items()}
        if digests == self.digests and self.photo and not is_anothers:
            return False
        here, to_copy = self.packet.properties(), []
        for name in self.digests | digests:
            old = self.digests.get(name)
            if digests.get(name) != old and digest(here.get(name)) == old:
                self.packet.drop(name)
                to_copy += [source[name]] if name in source else []
        self.packet.put(to_copy)
        self.photo, self.digests = photo, digests
        self.write()
        return True


def _originals(packet: Packet) -> Properties:
    properties = filled_in(packet)
    for name in Copies(packet).untouched(properties):
        del properties[name]
    return properties
