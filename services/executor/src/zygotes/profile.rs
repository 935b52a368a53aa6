//! Which libraries a zygote loads, and which zygote suits a run.
//!
//! A fork costs in proportion to what is loaded, so a run gets the lightest zygote that has what it imports.

use std::path::Path;

const FRAMES: &[&str] = &["numpy", "numpy.random", "numpy.linalg", "pandas", "pyarrow"];
const ANALYSIS: &[&str] = &[
    "matplotlib.pyplot",
    "mpl_toolkits.mplot3d",
    "PIL.Image",
    "seaborn",
    "plotly.express",
    "plotly.graph_objects",
    "scipy.integrate",
    "scipy.interpolate",
    "scipy.optimize",
    "scipy.signal",
    "scipy.stats",
    "sklearn.cluster",
    "sklearn.datasets",
    "sklearn.ensemble",
    "sklearn.linear_model",
    "sklearn.pipeline",
    "requests",
    "bs4",
    "openpyxl",
];
const DRAWING: &[&str] = &["matplotlib", "mpl_toolkits", "pylab", "seaborn"];

/// The sizes of zygote, from the lightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Profile {
    /// Parts of the standard library.
    Light,
    /// NumPy, pandas and pyarrow.
    Frames,
    /// Those, and the libraries for charts, statistics, learning and documents.
    Full,
}

pub(super) fn package_of(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

impl Profile {
    pub const ALL: [Self; 3] = [Self::Light, Self::Frames, Self::Full];

    pub fn for_imports<'a>(modules: impl IntoIterator<Item = &'a String>) -> Self {
        let within = |list: &[&str], package| list.iter().any(|module| package_of(module) == package);
        let needed = |module: &'a String| match package_of(module) {
            package if within(ANALYSIS, package) || within(DRAWING, package) => Self::Full,
            package if within(FRAMES, package) => Self::Frames,
            _ => Self::Light,
        };
        modules.into_iter().map(needed).max().unwrap_or(Self::Light)
    }

    /// The modules to load, of those that the build has. It blocks.
    pub fn modules(self, site_packages: &Path) -> Vec<String> {
        let wanted = match self {
            Self::Light => Vec::new(),
            Self::Frames => FRAMES.to_vec(),
            Self::Full => [FRAMES, ANALYSIS].concat(),
        };
        wanted.into_iter().filter(|module| site_packages.join(package_of(module)).is_dir()).map(String::from).collect()
    }
}

/// Whether the module is known to leave a zygote fit to fork.
pub(super) fn is_well_known(module: &str) -> bool {
    FRAMES.iter().chain(ANALYSIS).any(|known| package_of(known) == package_of(module))
}

/// What a fixed profile would load along with this module. `from scipy import stats` names only `scipy`.
pub(super) fn companions(module: &str) -> impl Iterator<Item = &'static str> {
    let package = package_of(module);
    let frames = matches!(package, "pandas" | "seaborn");
    let wanted = move |other: &&str| package_of(other) == package || frames && FRAMES.contains(other);
    FRAMES.iter().chain(ANALYSIS).copied().filter(wanted)
}

/// Whether code with these imports will want matplotlib's list of fonts.
pub(crate) fn draws<'a>(modules: impl IntoIterator<Item = &'a String>) -> bool {
    modules.into_iter().any(|module| DRAWING.contains(&package_of(module)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(imports: &[&str]) -> Profile {
        Profile::for_imports(&imports.iter().map(|name| name.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn a_run_gets_the_lightest_zygote_that_has_its_imports() {
        assert_eq!(profile(&[]), Profile::Light);
        assert_eq!(profile(&["json", "pandas_stubs"]), Profile::Light);
        assert_eq!(profile(&["json", "pandas.api.types"]), Profile::Frames);
        assert_eq!(profile(&["numpy", "sklearn.svm"]), Profile::Full);
    }
}
