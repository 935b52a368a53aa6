//! The functions and methods that hand a path to the filesystem. A path given to anything else is only text.

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Lists, walks or globs.
    List,
    /// Reads a file's contents.
    Read,
    /// Is not seen to change anything, or to show a file's contents to the code.
    Inspect,
    /// Writes, or may change something.
    Other,
}

/// What a call does with its first path.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    ListNames,
    ListEntries,
    Walk,
    Glob,
    /// Reads or writes, as its next argument says.
    Open,
    Read,
    Copy,
    Inspect,
    /// Makes a symbolic link, whose target is relative to the link and not to the current folder.
    Link,
    Other,
}

/// A parameter's position, and the keywords that it goes by.
pub type Parameter = (usize, &'static [&'static str]);

pub struct FileCall {
    pub names: &'static [&'static str],
    pub action: Action,
    pub paths: &'static [Parameter],
}

const FIRST: &[Parameter] = &[(
    0,
    &["path", "file", "filename", "name", "top", "pathname", "fname", "fp", "filepath_or_buffer", "io", "database"],
)];
const BOTH: &[Parameter] = &[(0, &["src", "old", "f1", "filename"]), (1, &["dst", "new", "f2", "extract_dir"])];

pub const FILE_CALLS: &[FileCall] = &[
    FileCall { names: &["os.listdir"], action: Action::ListNames, paths: FIRST },
    FileCall { names: &["os.scandir"], action: Action::ListEntries, paths: FIRST },
    FileCall { names: &["os.fwalk", "os.walk"], action: Action::Walk, paths: FIRST },
    FileCall { names: &["glob.glob", "glob.iglob"], action: Action::Glob, paths: FIRST },
    FileCall {
        names: &["builtins.open", "bz2.open", "codecs.open", "gzip.open", "io.FileIO", "lzma.open"],
        action: Action::Open,
        paths: FIRST,
    },
    FileCall {
        names: &[
            "PIL.Image.open",
            "fileinput.input",
            "io.open_code",
            "linecache.getline",
            "linecache.getlines",
            "matplotlib.pyplot.imread",
            "numpy.fromfile",
            "numpy.genfromtxt",
            "numpy.load",
            "numpy.loadtxt",
            "pandas.read_csv",
            "pandas.read_excel",
            "pandas.read_feather",
            "pandas.read_fwf",
            "pandas.read_json",
            "pandas.read_parquet",
            "pandas.read_pickle",
            "pandas.read_table",
            "tokenize.open",
        ],
        action: Action::Read,
        paths: FIRST,
    },
    FileCall { names: &["shutil.copy", "shutil.copy2", "shutil.copyfile"], action: Action::Copy, paths: BOTH },
    FileCall { names: &["shutil.copytree"], action: Action::Inspect, paths: BOTH },
    FileCall {
        names: &[
            "os.access",
            "os.lstat",
            "os.path.exists",
            "os.path.getatime",
            "os.path.getctime",
            "os.path.getmtime",
            "os.path.getsize",
            "os.path.isdir",
            "os.path.isfile",
            "os.path.islink",
            "os.path.ismount",
            "os.path.lexists",
            "os.readlink",
            "os.stat",
            "os.statvfs",
            "shutil.disk_usage",
        ],
        action: Action::Inspect,
        paths: FIRST,
    },
    FileCall {
        names: &[
            "contextlib.chdir",
            "logging.FileHandler",
            "matplotlib.pyplot.savefig",
            "numpy.save",
            "numpy.savetxt",
            "numpy.savez",
            "os.chdir",
            "os.chmod",
            "os.chown",
            "os.makedirs",
            "os.mkdir",
            "os.mkfifo",
            "os.open",
            "os.remove",
            "os.removedirs",
            "os.rmdir",
            "os.truncate",
            "os.unlink",
            "os.utime",
            "pandas.ExcelWriter",
            "shelve.open",
            "shutil.rmtree",
            "sqlite3.connect",
            "tarfile.open",
            "zipfile.ZipFile",
        ],
        action: Action::Other,
        paths: FIRST,
    },
    FileCall {
        names: &[
            "filecmp.cmp",
            "os.link",
            "os.path.samefile",
            "os.rename",
            "os.renames",
            "os.replace",
            "shutil.move",
            "shutil.unpack_archive",
        ],
        action: Action::Other,
        paths: BOTH,
    },
    FileCall { names: &["os.symlink"], action: Action::Link, paths: BOTH },
    FileCall {
        names: &["tempfile.TemporaryDirectory", "tempfile.mkdtemp", "tempfile.mkstemp"],
        action: Action::Other,
        paths: &[(2, &["dir"])],
    },
    FileCall {
        names: &["tempfile.NamedTemporaryFile", "tempfile.TemporaryFile"],
        action: Action::Other,
        paths: &[(6, &["dir"])],
    },
];

/// The methods of `pathlib.Path`. Their first path is the object, and `paths` has any other.
pub const PATH_METHODS: &[FileCall] = &[
    FileCall { names: &["Path.iterdir"], action: Action::ListEntries, paths: &[] },
    FileCall { names: &["Path.walk"], action: Action::Walk, paths: &[] },
    FileCall { names: &["Path.glob", "Path.rglob"], action: Action::Glob, paths: &[] },
    FileCall { names: &["Path.open"], action: Action::Open, paths: &[] },
    FileCall { names: &["Path.read_bytes", "Path.read_text"], action: Action::Read, paths: &[] },
    FileCall {
        names: &[
            "Path.exists",
            "Path.is_dir",
            "Path.is_file",
            "Path.is_mount",
            "Path.is_symlink",
            "Path.lstat",
            "Path.readlink",
            "Path.stat",
        ],
        action: Action::Inspect,
        paths: &[],
    },
    FileCall {
        names: &[
            "Path.chmod",
            "Path.mkdir",
            "Path.rmdir",
            "Path.touch",
            "Path.unlink",
            "Path.write_bytes",
            "Path.write_text",
        ],
        action: Action::Other,
        paths: &[],
    },
    FileCall {
        names: &["Path.hardlink_to", "Path.rename", "Path.replace"],
        action: Action::Other,
        paths: &[(0, &["target"])],
    },
    FileCall { names: &["Path.symlink_to"], action: Action::Link, paths: &[(0, &["target"])] },
];
