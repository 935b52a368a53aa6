//! Says where a cell ends. No Python parser can, since a cell may have magics and `!commands`.

/// Reads a cell a line at a time, minding only strings, brackets, comments and how each statement begins and ends.
#[derive(Default)]
pub struct Scanner {
    depth: usize,
    quote: Option<&'static str>,
    is_continued: bool,
    /// Whether the last statement opens a block or is in one.
    in_block: bool,
    /// Whether the last statement is one such as `if a: b`, which an `else` may follow.
    may_branch: bool,
    is_decorator: bool,
    is_cell_magic: bool,
    last_is_blank: bool,
}

impl Scanner {
    pub fn of(code: &str) -> Self {
        let mut scanner = Self::default();
        code.split('\n').for_each(|line| scanner.take(line));
        scanner
    }

    pub fn take(&mut self, line: &str) {
        let text = line.trim();
        self.last_is_blank = text.is_empty();
        if !self.is_open() {
            if text.is_empty() || text.starts_with('#') || self.is_cell_magic {
                return;
            }
            self.is_cell_magic = line.starts_with("%%");
            self.is_decorator = text.starts_with('@');
            self.in_block = self.is_decorator || line.starts_with([' ', '\t']);
            self.may_branch = matches!(first_word(text), "if" | "elif" | "for" | "while" | "try" | "except" | "else");
            if text.starts_with(['!', '%']) {
                self.is_continued = text.ends_with('\\');
                return;
            }
        }
        let last = self.scan(line);
        self.in_block |= last == Some(':') && !self.is_open();
    }

    /// Returns the last character that is in no string or comment.
    fn scan(&mut self, mut rest: &str) -> Option<char> {
        let mut last = None;
        self.is_continued = false;
        while let Some(character) = rest.chars().next() {
            let mut length = character.len_utf8();
            match (self.quote, character) {
                (_, '\\') => match rest[1..].chars().next() {
                    Some(escaped) => length += escaped.len_utf8(),
                    None => self.is_continued = true,
                },
                (Some(quote), _) if rest.starts_with(quote) => (self.quote, length) = (None, quote.len()),
                (Some(_), _) => {}
                (None, '#') => break,
                (None, '"' | '\'') => {
                    self.quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| rest.starts_with(quote));
                    length = self.quote.map_or(1, str::len);
                }
                (None, '(' | '[' | '{') => self.depth += 1,
                (None, ')' | ']' | '}') => self.depth = self.depth.saturating_sub(1),
                (None, _) => {}
            }
            if self.quote.is_none() && !character.is_whitespace() {
                last = Some(character);
            }
            rest = &rest[length..];
        }
        // A short string that is left open is an error, which is the interpreter's to report.
        if !self.is_continued && self.quote.is_some_and(|quote| quote.len() == 1) {
            (self.quote, self.depth) = (None, 0);
        }
        last
    }

    fn is_open(&self) -> bool {
        self.depth > 0 || self.quote.is_some() || self.is_continued
    }

    /// At a prompt, an empty line ends a block.
    pub fn ends_when_typed(&self) -> bool {
        !self.is_open() && (self.last_is_blank || !self.in_block && !self.is_cell_magic)
    }

    /// In a pipe a block may have empty lines, so only what follows it ends it.
    pub fn ends_when_piped(&self) -> bool {
        if self.is_cell_magic { self.last_is_blank } else { !self.is_open() && !self.in_block && !self.may_branch }
    }

    pub fn ends_before(&self, line: &str) -> bool {
        let goes_on = line.is_empty()
            || line.starts_with([' ', '\t', '#'])
            || matches!(first_word(line), "else" | "elif" | "except" | "finally");
        !(goes_on || self.is_open() || self.is_decorator || self.is_cell_magic)
    }
}

fn first_word(text: &str) -> &str {
    text.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enter_runs_what_is_whole_and_goes_on_with_what_is_not() {
        let whole =
            ["", "x = 1", "s = '(:'  # [", "if a:\n  b\n", "!echo (:", "f('a", "if a:\n  b\nc", "{1:\n 2}", "é)"];
        for code in whole {
            assert!(Scanner::of(code).ends_when_typed(), "{code}");
        }
        for code in ["if a:  # why", "if a:\n  b", "f(1,\n", "'''a\n\n", "a \\", "@cache", "%%bash\nls", "'\\'' + ("] {
            assert!(!Scanner::of(code).ends_when_typed(), "{code}");
        }
    }

    #[test]
    fn a_piped_block_ends_only_at_a_statement_of_its_own() {
        assert!(Scanner::of("def f():\n  a\n").ends_before("f()"));
        for (code, next) in [("def f():\n  a\n", "  b"), ("if a: b", "else: c"), ("@cache", "def f():"), ("(", ")")] {
            let scanner = Scanner::of(code);
            assert!(!scanner.ends_when_piped() && !scanner.ends_before(next), "{code}");
        }
    }
}
