"""Lists a project's files, on indexes and in `--find-links` places. The last listing stands in for one that is down."""

import threading
from collections.abc import Iterable
from http import HTTPStatus

import pypi_simple
from packaging.utils import canonicalize_name

from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure
from bisector.model.question import IndexOptions
from bisector.packages.index.files import File, files_on_disk, files_on_page
from bisector.packages.index.http import Http, Incomplete
from bisector.packages.places import local_path
from bisector.privacy import hide_secrets, without_login


def is_default_index(place: str) -> bool:
    return place.rstrip("/") == pypi_simple.PYPI_SIMPLE_ENDPOINT.rstrip("/")


class Index:
    """A `flat` place lists all its files on one page, as `--find-links` does. Others have a page for each project.

    Threads share it. Each listing is made by one of them, while the others that want it wait. Whether a place is down
    can change at any moment, so a listing reads that once and then goes by what it has seen itself.
    """

    def __init__(self, options: IndexOptions, cache: Cache) -> None:
        self.options = options
        self._main = options.index_url or pypi_simple.PYPI_SIMPLE_ENDPOINT
        self._indexes = [] if options.no_index else [self._main, *options.extra_index_urls]
        self.places = [*self._indexes, *options.find_links]
        """The user's own."""
        self.http = Http(self.places)
        self._http_for_one_try = Http(self.places, retries=0)
        self._cache = cache
        self._down: dict[str, str] = {}
        """Places that did not answer, each with the error."""
        self._remembered: set[str] = set()
        """Those of them whose listing from an earlier run is in use."""
        self._listings: dict[tuple[str, str], list[File]] = {}
        self._turns: dict[tuple[str, str], threading.Lock] = {}
        """One for each listing."""
        self._with_places: dict[IndexOptions, Index] = {IndexOptions(): self}

    def with_places(self, more: IndexOptions) -> "Index":
        """With those that a lock file names. As in pip, its index takes the place of the user's."""
        if more not in self._with_places:
            own = self.options
            options = IndexOptions(
                more.index_url or own.index_url,
                tuple(dict.fromkeys((*more.extra_index_urls, *own.extra_index_urls))),
                tuple(dict.fromkeys((*more.find_links, *own.find_links))),
                more.no_index or own.no_index,
            )
            self._with_places.setdefault(more, Index(options, self._cache))  # the first thread's stays
        return self._with_places[more]

    def __str__(self) -> str:
        return self.describe(self.places) or "no source at all (--no-index without --find-links)"

    def describe(self, places: Iterable[str]) -> str:
        is_default = not self.options.index_url
        names = ("the default index" if is_default and place == self._main else place for place in places)
        return hide_secrets(", ".join(names))

    def down(self, others: Iterable[str] = ()) -> list[str]:
        """Those of the user's places, and of these others, that were found not to answer."""
        return [place for place in (*self.places, *others) if place in self._down]

    @property
    def remembered(self) -> list[str]:
        """The places whose listing from an earlier run has stood in for them."""
        return sorted(self._remembered)

    def files(self, project: str) -> list[File]:
        """From the user's places. A file that several of them hold is taken from the first."""
        found: dict[str, File] = {}
        for place in self.places:
            for file in self.files_at(place, project, flat=place not in self._indexes):
                found.setdefault(file.name, file)
        return list(found.values())

    def optional(self, place: str, project: str, flat: bool = False, irreplaceable: bool = False) -> list[File]:
        """From a place that a recipe suggests. Many networks block these, so one that is down just has no files.

        Its earlier listing would only lead to files that cannot be downloaded. That is used when the user's own
        places are down too, so that all must come from the cache, or when no other place has such files.
        """
        if self.options.no_index:
            return []
        try:
            return self._listing(place, project, flat, self._http_for_one_try, irreplaceable or bool(self.down()))
        except CannotMeasure:
            return []

    def files_at(self, place: str, project: str, flat: bool = False) -> list[File]:
        return self._listing(place, project, flat, self.http, may_remember=True)

    def _listing(self, place: str, project: str, flat: bool, http: Http, may_remember: bool) -> list[File]:
        project = canonicalize_name(project)
        with self._turns.setdefault((place, project), threading.Lock()):
            if (place, project) not in self._listings:
                if path := local_path(place):
                    page = path / project / "index.html"
                    found = files_on_disk(path if flat else page if page.is_file() else page.parent, project)
                else:
                    found = self._remote(place, project, flat, http, may_remember)
                self._listings[place, project] = found
            return self._listings[place, project]

    def _remote(self, place: str, project: str, flat: bool, http: Http, may_remember: bool) -> list[File]:
        address = without_login(place)
        url = address if flat else f"{address.rstrip('/')}/{project}/"
        key = digest("listing", address, project)
        fault = self._down.get(place)
        earlier = self._cache.recall(key) if may_remember and fault else None
        worth_asking = not fault or (earlier is None and http is self.http)
        if worth_asking:
            try:
                found = http.whole(f"list {project} at {url}", lambda: self._ask(http, url, place, project))
            except CannotMeasure as error:
                fault = self._down[place] = str(error)
                earlier = self._cache.recall(key) if may_remember else None
            else:
                self._down.pop(place, None)
                self._cache.remember(key, [tuple(vars(file).values()) for file in found])
                return found
        if earlier is None:
            raise CannotMeasure(fault)
        self._remembered.add(place)
        return [File(*fields) for fields in earlier]

    def _ask(self, http: Http, url: str, place: str, project: str) -> list[File]:
        with http.get(url, {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}) as response:
            # An index kept in a storage bucket says 403 for a project that it lacks.
            bucket_lacks_it = response.status_code == HTTPStatus.FORBIDDEN and place != self._main
            if response.status_code == HTTPStatus.NOT_FOUND or bucket_lacks_it:
                return []
            if not response.ok:
                raise CannotMeasure(
                    f"{url} answered {response.status_code} {response.reason}. Give credentials in the address, "
                    "in pip's settings or in ~/.netrc."
                )
            try:
                return files_on_page(pypi_simple.ProjectPage.from_response(response, project), project)
            except (ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
                raise Incomplete(f"its answer is not an index page ({type(error).__name__})") from None
