//! What the resolver knows about Python's library: the things that hold, find or pass on a module or a path.

use super::location::Root;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// A folder so many levels inside a root. The environment variable of the same name holds it too.
    Folder(Root, i32),
    Text(&'static str),
    Environment,
    LoadedModules,

    // The rest are functions, by what they return.
    Module,
    Attribute,
    Namespace,
    EnvironmentVariable,
    /// An object with the same members as `multiprocessing`.
    ProcessContext,

    /// A number, a date or an id.
    Name,
    Numbers,
    FormattedTime,
    Dict,

    PathObject,
    Joined,
    SameText,
    Absolute,
    Parent,
    LastName,
    ParentAndName,
    StemAndSuffix,
    RelativePart,
    CurrentFolder,
    CurrentFolderObject,
    HomeObject,
    TemporaryFolder,
    /// Something new in the temporary folder, or in the `dir` that is the argument at this position.
    Temporary(usize),
    TemporaryPair,

    /// The items of the argument at this position.
    SameItems(usize),
    OneItem,
    Numbered,
    Zipped,
    Mapped,
}

pub const MEANINGS: &[(Meaning, &[&str])] = &[
    (Meaning::Folder(Root::Workspace, 0), &["genesis.BOT_GIT_PATH", "genesis.BOT_SCRATCH_PATH"]),
    (Meaning::Folder(Root::Workspace, 1), &["genesis.BOT_REPOS_PATH"]),
    (Meaning::Text("/"), &["os.sep", "os.path.sep"]),
    (Meaning::Text("."), &["os.curdir", "os.path.curdir"]),
    (Meaning::Text(".."), &["os.pardir", "os.path.pardir"]),
    (Meaning::Environment, &["os.environ"]),
    (Meaning::LoadedModules, &["sys.modules"]),
    (Meaning::Module, &["builtins.__import__", "importlib.import_module"]),
    (Meaning::Attribute, &["builtins.getattr", "inspect.getattr_static"]),
    (Meaning::Namespace, &["builtins.globals", "builtins.locals", "builtins.vars"]),
    (Meaning::EnvironmentVariable, &["os.getenv"]),
    (Meaning::ProcessContext, &["multiprocessing.get_context"]),
    (
        Meaning::Name,
        &[
            "builtins.float",
            "builtins.int",
            "builtins.len",
            "builtins.round",
            "datetime.date",
            "datetime.date.fromisoformat",
            "datetime.date.today",
            "datetime.datetime",
            "datetime.datetime.fromisoformat",
            "datetime.datetime.now",
            "datetime.datetime.strptime",
            "datetime.datetime.today",
            "datetime.datetime.utcnow",
            "os.getpid",
            "random.randint",
            "time.time",
            "uuid.uuid4",
        ],
    ),
    (Meaning::Numbers, &["builtins.range"]),
    (Meaning::FormattedTime, &["time.strftime"]),
    (Meaning::Dict, &["builtins.dict"]),
    (Meaning::PathObject, &["pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath"]),
    (Meaning::Joined, &["os.path.join"]),
    (
        Meaning::SameText,
        &[
            "builtins.str",
            "glob.escape",
            "os.fsdecode",
            "os.fsencode",
            "os.fspath",
            "os.path.expanduser",
            "os.path.normcase",
            "os.path.normpath",
        ],
    ),
    (Meaning::Absolute, &["os.path.abspath", "os.path.realpath"]),
    (Meaning::Parent, &["os.path.dirname"]),
    (Meaning::LastName, &["os.path.basename"]),
    (Meaning::ParentAndName, &["os.path.split"]),
    (Meaning::StemAndSuffix, &["os.path.splitext"]),
    (Meaning::RelativePart, &["os.path.relpath"]),
    (Meaning::CurrentFolder, &["os.getcwd", "os.getcwdb"]),
    (Meaning::CurrentFolderObject, &["pathlib.Path.cwd"]),
    (Meaning::HomeObject, &["pathlib.Path.home"]),
    (Meaning::TemporaryFolder, &["tempfile.gettempdir"]),
    (Meaning::Temporary(2), &["tempfile.TemporaryDirectory", "tempfile.mkdtemp", "tempfile.mktemp"]),
    (Meaning::Temporary(6), &["tempfile.NamedTemporaryFile"]),
    (Meaning::TemporaryPair, &["tempfile.mkstemp"]),
    (
        Meaning::SameItems(0),
        &[
            "builtins.frozenset",
            "builtins.iter",
            "builtins.list",
            "builtins.reversed",
            "builtins.set",
            "builtins.sorted",
            "builtins.tuple",
            "collections.deque",
            "fnmatch.filter",
            "itertools.islice",
            "random.sample",
            "tqdm.auto.tqdm",
            "tqdm.tqdm",
        ],
    ),
    (Meaning::SameItems(1), &["builtins.filter"]),
    (Meaning::OneItem, &["builtins.max", "builtins.min", "builtins.next", "random.choice"]),
    (Meaning::Numbered, &["builtins.enumerate"]),
    (Meaning::Zipped, &["builtins.zip"]),
    (Meaning::Mapped, &["builtins.map"]),
];

/// A root that only pinned checks have.
pub const MISSION_ROOT: &str = "genesis.GENESIS_MISSION_REPO_PATH";

/// Second names, each with the first.
pub const SYNONYMS: &[(&str, &str)] = &[
    ("_io", "io"),
    ("importlib.__import__", "builtins.__import__"),
    ("io.open", "builtins.open"),
    ("pathlib.PosixPath", "pathlib.Path"),
    ("posix", "os"),
    ("posixpath", "os.path"),
];

pub const CHANGES_FOLDER: &[&str] = &["contextlib.chdir", "os.chdir", "os.fchdir"];

/// Harmless things that would be taken for others: a star import of these hides the built-in `compile`, and
/// `multiprocessing.dummy` has the members of `multiprocessing`, made of threads.
const LOOKALIKES: &[&str] = &["re.compile", "regex.compile", "torch.compile", "multiprocessing.dummy"];

/// Built-in functions that matter only because their `__self__` is the `builtins` module.
const PLAIN_BUILTINS: &[&str] = &["builtins.abs", "builtins.dir", "builtins.id", "builtins.print"];

pub fn other_names() -> impl Iterator<Item = &'static str> {
    CHANGES_FOLDER.iter().chain(LOOKALIKES).chain(PLAIN_BUILTINS).copied()
}
