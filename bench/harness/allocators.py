"""The contenders: which library each one is, and the environment that it runs in."""

import sysconfig
from dataclasses import dataclass, field, replace
from pathlib import Path

SUMAC = "sumac"
BASELINE = "jemalloc"
GLIBC = "glibc"
HUGE_SUFFIX = "+huge"
HEAPTRACK = "heaptrack"

# glibc is preloaded like the rest, which also overrides the jemalloc that Redis is linked with.
SYSTEM_LIBRARIES = {
    GLIBC: ("libc.so.6", "libc6"),
    BASELINE: ("libjemalloc.so.2", "libjemalloc2"),
    "mimalloc": ("libmimalloc.so.2", "libmimalloc2.0"),
    "tcmalloc": ("libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"),
}

# Every contender gets all of these, so that a peer finds its own under any name.
HUGE_PAGE_SETTINGS = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_CONF": "thp:always,metadata_thp:auto",
    "MIMALLOC_LARGE_OS_PAGES": "1",
    "MIMALLOC_ALLOW_LARGE_OS_PAGES": "1",
}


@dataclass(frozen=True)
class Allocator:
    name: str
    library: Path
    is_peer: bool = True
    options: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    tracks: bool = False
    # A command that preloads the library itself.
    wrapper: tuple[str, ...] = ()

    def with_options(self, name: str, options: str) -> "Allocator":
        return replace(self, name=name, options=",".join(filter(None, [self.options, options])))

    def at_level(self, level: str) -> "Allocator":
        """At "off" it is reachable, as under `sumac run`."""
        options = "control=on" if level == "off" else f"track={level}"
        return replace(self.with_options(f"{self.name}+{level}", options), tracks=level != "off")

    def with_huge_pages(self) -> "Allocator":
        huge = self.with_options(self.name + HUGE_SUFFIX, "huge_pages=on")
        return replace(huge, variables=HUGE_PAGE_SETTINGS)


def system_allocator(name: str) -> Allocator | None:
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    for directory in (f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/usr/lib64", "/usr/lib"):
        library = Path(directory, SYSTEM_LIBRARIES[name][0])
        if library.exists():
            return Allocator(name, library)
    return None


def heaptrack() -> Allocator | None:
    library = Path("/usr/lib/heaptrack/libheaptrack_preload.so")
    if not library.exists():
        return None
    # --raw is its cheapest mode, and does not open the viewer afterwards.
    return Allocator(HEAPTRACK, library, wrapper=("heaptrack", "--raw", "--output", "profile"))


def sumac(build: Path) -> Allocator:
    return Allocator(SUMAC, build / "src" / "libsumac.so", is_peer=False)
