"""What a PDF promises its readers: signatures, restrictions, and the standards that it claims.

Each is kept if it can be. Otherwise it is taken out, so that nothing false remains, and the user
is told.
"""

import logging
import secrets
from collections.abc import Iterator, Mapping
from itertools import chain

import pikepdf
from pikepdf import Name, String

from ocrzoo.errors import DataError
from ocrzoo.pages.input.pdf.objects import PdfObject, all_fields, dictionaries, entry, with_parents

log = logging.getLogger(__name__)

_PDF_A = "{http://www.aiim.org/pdfa/ns/id/}"
_PDF_UA = "{http://www.aiim.org/pdfua/ns/id/}"
_PDF_X = "{http://www.npes.org/pdfx/ns/id/}"
_STANDARDS = {_PDF_A: "PDF/A", _PDF_UA: "PDF/UA", _PDF_X: "PDF/X"}
_LEVEL = _PDF_A + "conformance"
_PERMITS = ("/DocMDP", "/UR", "/UR3")  # signatures that certify a file, or unlock a viewer
# All that an excerpt says of its source, in the older form and in XMP.
_INFO = ("/Title", "/Author", "/CreationDate", "/ModDate")
_DESCRIPTION = "dc:title dc:creator xmp:CreateDate xmp:ModifyDate pdfaid:part pdfaid:conformance"


def check_signatures(name: str, document: pikepdf.Pdf, remove: bool) -> None:
    """Any change breaks a signature, so a signed document raises DataError unless `remove`."""
    signed = list(_signed_fields(document))
    if not signed and all(entry(document.Root, "/Perms", key) is None for key in _PERMITS):
        return
    if not remove:
        raise DataError(
            "it is signed, and adding text would break the signature; "
            "`remove_signatures` writes a copy without it"
        )
    log.warning("%s: its digital signatures are removed", name)
    form: PdfObject = document.Root.get("/AcroForm")
    places = [(document.Root, "/Perms"), (document.Root, "/DSS"), (form, "/SigFlags")]
    for holder, key in [*places, *((field, "/V") for field in signed)]:
        if entry(holder, key) is not None:
            del holder[key]


def _signed_fields(document: pikepdf.Pdf) -> Iterator[PdfObject]:
    widgets = (widget for page in document.pages for widget in dictionaries(page.get("/Annots")))
    for field in chain(all_fields(document.Root), *map(with_parents, widgets)):
        if any(entry(field, "/V", key) is not None for key in ("/ByteRange", "/Contents")):
            yield field


def joint_restrictions(originals: Mapping[str, pikepdf.Pdf]) -> pikepdf.Encryption | None:
    """The encryption that forbids whatever one of the originals forbids."""
    restricted = {name: pdf.allow for name, pdf in originals.items() if not all(pdf.allow)}
    if not restricted:
        return None
    log.warning(
        "The restrictions of %s hold for all of the result, and no password lifts them there",
        ", ".join(restricted),
    )
    allowed = pikepdf.Permissions(*map(all, zip(*restricted.values(), strict=True)))
    return pikepdf.Encryption(owner=secrets.token_hex(), allow=allowed)


def report_lost_claims(name: str, original: pikepdf.Pdf) -> None:
    """For a PDF that is joined with other files, which need not meet its standards."""
    for standard in _claims(original):
        _warn_of_claim(name, standard, "it is joined with other files")


def describe_excerpt(name: str, document: pikepdf.Pdf, original: pikepdf.Pdf) -> None:
    """Give it the title, the author and the dates. An excerpt of a PDF/A is one too.

    Only texts and a colour profile are taken over, and no object that could lead to others.
    """
    for key in _INFO:
        if isinstance(value := original.docinfo.get(key), String):
            document.docinfo[key] = bytes(value)
    for intent in dictionaries(original.Root.get("/OutputIntents"))[:1]:
        channels = entry(profile := intent.get("/DestOutputProfile"), "/N")
        if isinstance(profile, pikepdf.Stream) and channels in (1, 3):  # no picture here is CMYK
            copy = document.make_stream(profile.read_bytes(), N=channels)
            own = pikepdf.Dictionary(Type=Name.OutputIntent, S=Name.GTS_PDFA1)
            own.OutputConditionIdentifier, own.DestOutputProfile = "Custom", copy
            document.Root.OutputIntents = [own]
    if "/Metadata" in original.Root:
        old = original.open_metadata()
        with _edit_metadata(document) as new:
            new.update({key: old[key] for key in _DESCRIPTION.split() if old.get(key)})
    for standard in _claims(original):
        if standard != "PDF/A":
            _warn_of_claim(name, standard, "only some of its pages are copied")
    check_claims(name, document, has_untagged_text=True)


def check_claims(name: str, document: pikepdf.Pdf, has_untagged_text: bool) -> None:
    """Take out the claims that would be false of the document as it is written."""
    claims, false_claims = _claims(document), []
    if "PDF/A" in claims and not dictionaries(document.Root.get("/OutputIntents")):
        _warn_of_claim(name, "PDF/A", "it has no output intent")
        false_claims.append(_PDF_A)
    elif has_untagged_text and str(document.open_metadata().get(_LEVEL)).upper() == "A":
        log.warning("%s: the result is PDF/A of level B, not A, as it has untagged text", name)
        with _edit_metadata(document) as metadata:
            metadata[_LEVEL] = "B"
    if "PDF/UA" in claims and has_untagged_text:
        _warn_of_claim(name, "PDF/UA", "the added text has no tags")
        false_claims.append(_PDF_UA)
    if false_claims:
        with _edit_metadata(document) as metadata:
            for key in [key for key in metadata if key.startswith(tuple(false_claims))]:
                del metadata[key]


def _claims(document: pikepdf.Pdf) -> list[str]:
    if not isinstance(document.Root.get(Name.Metadata), pikepdf.Stream):
        return []
    keys = list(document.open_metadata())
    return [name for space, name in _STANDARDS.items() if any(k.startswith(space) for k in keys)]


def _warn_of_claim(name: str, standard: str, cause: str) -> None:
    log.warning("%s: the result does not claim to be %s, as %s", name, standard, cause)


def _edit_metadata(document: pikepdf.Pdf) -> pikepdf.models.PdfMetadata:
    return document.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False)
