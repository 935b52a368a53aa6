//! Where a path leads, as far as the source shows.

/// Outside the roots, but ordinary to open.
const DEVICES: &[&str] = &["fd", "null", "random", "stderr", "stdin", "stdout", "urandom"];
/// The kernel's view of processes and mounts, and the marks and sockets of container runtimes.
const HOST_INTERNALS: &[&[&str]] = &[
    &["proc"],
    &["sys"],
    &[".dockerenv"],
    &["dev", "kmem"],
    &["dev", "mem"],
    &["etc", "mtab"],
    &["run", "containerd"],
    &["run", "docker.sock"],
    &["run", "secrets"],
    &["var", "run"],
];
/// The folders in `/usr/share` that the runtime guards let code read.
const SHARED_DATA: &[&str] = &["fonts", "zoneinfo"];
const SOURCE_SUFFIXES: &[&str] = &[".py", ".pyc", ".pyi", ".pyw", ".pyx"];
/// The depth of a part that is not known. It may hold any number of names, so a `..` after it is no proof of leaving.
const ANY_DEPTH: i32 = 1 << 20;

/// A folder that code may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    /// The current folder, which is scratch until the code changes it.
    Current,
    Workspace,
    /// A mission's repository, for a pinned check.
    Mission,
    /// Fonts and time zones, which may be read and not changed.
    SharedData,
}

/// What a path starts from.
#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    Unknown,
    Relative,
    Root(Root),
    /// Starts with `/`, and is left to run time: a device, or a path with a computed part.
    Absolute,
    Outside,
    HostInternals,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Proved to stay in a root.
    Inside(Root),
    Unproved,
    /// Proved to leave the roots.
    Outside,
    HostInternals,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Location {
    anchor: Anchor,
    /// How many levels below its anchor the path ends.
    depth: i32,
    /// The least depth on the way, which is negative if `..` leads above the anchor.
    lowest: i32,
    /// Whether it is sure to end in the suffix of a Python file.
    pub is_source: bool,
}

impl Location {
    pub const UNKNOWN: Self = Self { anchor: Anchor::Unknown, depth: ANY_DEPTH, lowest: 0, is_source: false };
    /// `.`
    pub const HERE: Self = Self { anchor: Anchor::Relative, depth: 0, ..Self::UNKNOWN };
    /// Any one name.
    pub const NAME: Self = Self { depth: 1, ..Self::HERE };
    /// Any number of names.
    pub const NAMES: Self = Self { depth: ANY_DEPTH, ..Self::HERE };

    pub fn in_root(root: Root, depth: i32) -> Self {
        Self { anchor: Anchor::Root(root), depth, ..Self::HERE }
    }

    pub fn of_literal(text: &str) -> Self {
        let (mut depth, mut lowest) = (0, 0);
        for name in names(text) {
            depth += if name == ".." { -1 } else { 1 };
            lowest = lowest.min(depth);
        }
        let anchor = if text.starts_with('/') {
            absolute_anchor(text)
        } else if text.starts_with('~') || text.contains("://") {
            // Libraries take these for the home folder and for URLs.
            Anchor::Unknown
        } else {
            Anchor::Relative
        };
        if anchor == Anchor::Root(Root::SharedData) {
            // Counted from `/usr/share/<folder>`, inside which the whole literal is known to end.
            (depth, lowest) = ((depth - 3).max(0), 0);
        }
        Self { anchor, depth, lowest, is_source: SOURCE_SUFFIXES.iter().any(|suffix| text.ends_with(suffix)) }
    }

    pub fn reach(self) -> Reach {
        match self.anchor {
            Anchor::Unknown | Anchor::Absolute => Reach::Unproved,
            Anchor::HostInternals => Reach::HostInternals,
            Anchor::Relative if self.lowest >= 0 => Reach::Inside(Root::Current),
            Anchor::Root(root) if self.lowest >= 0 => Reach::Inside(root),
            _ => Reach::Outside,
        }
    }

    /// For code that changes its current folder, after which `..` may well be inside a root.
    pub fn reach_from_any_folder(self) -> Reach {
        match self.anchor {
            Anchor::Relative | Anchor::Root(Root::Current) => Reach::Inside(Root::Current),
            _ => self.reach(),
        }
    }

    pub fn is_inside(self) -> bool {
        matches!(self.reach(), Reach::Inside(_))
    }

    pub fn is_relative(self) -> bool {
        self.anchor == Anchor::Relative
    }

    /// As `os.path.join` does it: a later part that is absolute replaces all before it.
    pub fn join(self, next: Self) -> Self {
        match next.anchor {
            Anchor::Relative if next.depth < ANY_DEPTH => self.then(next),
            Anchor::Relative | Anchor::Unknown => self.append(next),
            _ => next,
        }
    }

    /// As `+` does it. What is made that way from an absolute literal counts as computed.
    pub fn append(self, next: Self) -> Self {
        let anchor = if self.anchor == Anchor::Outside { Anchor::Absolute } else { self.anchor };
        Self { anchor, ..self }.then(next)
    }

    fn then(self, next: Self) -> Self {
        let below = |depth: i32| self.depth.saturating_add(depth).clamp(-ANY_DEPTH, ANY_DEPTH);
        Self {
            depth: below(next.depth),
            lowest: self.lowest.min(below(next.lowest)),
            is_source: next.is_source,
            ..self
        }
    }

    pub fn parent(self) -> Self {
        // The parent of `.` is `.` to both pathlib and `dirname`.
        let step = if self.is_relative() && self.depth <= 0 { 0 } else { -1 };
        self.then(Self { depth: step, lowest: step, ..Self::HERE })
    }

    pub fn last_name(self) -> Self {
        Self { is_source: self.is_source, ..Self::NAME }
    }

    pub fn absolute(self) -> Self {
        if self.is_relative() { Self { anchor: Anchor::Root(Root::Current), ..self } } else { self }
    }

    pub fn renamed(self) -> Self {
        Self { is_source: false, ..self }
    }

    /// What holds whichever of the two a path is.
    pub fn either(self, other: Self) -> Self {
        let is_source = self.is_source && other.is_source;
        let anchor = match (self.reach(), other.reach()) {
            (ours, theirs) if ours == theirs && self.anchor == other.anchor => self.anchor,
            (Reach::Inside(_), Reach::Inside(_)) => Anchor::Root(Root::Current),
            (Reach::Outside | Reach::HostInternals, Reach::Outside | Reach::HostInternals)
                if !self.is_relative() && !other.is_relative() =>
            {
                Anchor::Outside
            }
            _ => return Self { is_source, ..Self::UNKNOWN },
        };
        Self { anchor, depth: self.depth.min(other.depth), lowest: self.lowest.min(other.lowest), is_source }
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !["", "."].contains(name))
}

fn absolute_anchor(path: &str) -> Anchor {
    let mut resolved = Vec::new();
    for name in names(path) {
        match name {
            ".." => drop(resolved.pop()),
            _ => resolved.push(name),
        }
    }
    match resolved[..] {
        // A device's name may yet be joined to it.
        ["dev"] => Anchor::Absolute,
        ["dev", device, ..] if DEVICES.contains(&device) => Anchor::Absolute,
        ["usr", "share", folder, ..] if SHARED_DATA.contains(&folder) => Anchor::Root(Root::SharedData),
        _ if HOST_INTERNALS.iter().any(|start| resolved.starts_with(start)) => Anchor::HostInternals,
        _ => Anchor::Outside,
    }
}
