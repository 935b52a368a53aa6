//! Violations as editors and terminals expect them: `FILE:LINE:COLUMN: error[RULE]: REASON`, then the line itself.

use coilpen_proto::v1::{PreflightResponse, SafetyGuidance};

/// Of a long line, this many characters are shown on each side of the match's start.
const AROUND: usize = 80;

pub fn all(name: &str, code: &str, verdict: &PreflightResponse) -> String {
    let mut text: String = verdict.policy_violations.iter().map(|violation| one(name, code, violation)).collect();
    for module in &verdict.missing_modules {
        text += &format!("{name}: error[missing_module]: the environment has no module named {module}\n");
    }
    if verdict.policy_violations.is_empty() {
        text.extend(verdict.next_steps.iter().map(|step| format!("  = help: {step}\n")));
    }
    text
}

fn one(name: &str, code: &str, violation: &SafetyGuidance) -> String {
    let SafetyGuidance { blocked_rule, reason, matched_line, next_steps, .. } = violation;
    let column = usize::try_from(violation.matched_column).unwrap_or(0).max(1);
    let mut text = format!("{name}:{matched_line}:{column}: error[{blocked_rule}]: {}\n", printable(reason.chars()));

    let margin = " ".repeat(matched_line.to_string().len());
    if let Some(line) = usize::try_from(matched_line - 1).ok().and_then(|index| code.split('\n').nth(index)) {
        let skipped = (column - 1).saturating_sub(AROUND);
        let shown = printable(line.chars().skip(skipped).take(2 * AROUND));
        let mark = " ".repeat(column - 1 - skipped) + "^";
        text += &format!("{matched_line} | {shown}\n{margin} | {mark}\n");
    }
    text.extend(next_steps.iter().map(|step| format!("{margin} = help: {}\n", printable(step.chars()))));
    text + "\n"
}

/// A script must not be able to drive the terminal of whoever lints it. One column for each keeps the mark in place.
fn printable(characters: impl Iterator<Item = char>) -> String {
    characters.map(|character| if character.is_control() { ' ' } else { character }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_stands_under_the_match_and_no_control_character_is_printed() {
        let violation = SafetyGuidance {
            blocked_rule: "rule".into(),
            reason: "why".into(),
            matched_code: "eval(x)".into(),
            matched_line: 2,
            matched_column: 6,
            next_steps: vec!["instead".into()],
            ..SafetyGuidance::default()
        };
        let expected = "a.py:2:6: error[rule]: why\n2 |  é = eval(x) #  [2J\n  |      ^\n  = help: instead\n\n";
        assert_eq!(one("a.py", "if 1:\n\té = eval(x) # \x1b[2J\n", &violation), expected);
    }
}
