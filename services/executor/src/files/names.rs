//! Carries a file's name, which may be any bytes, in a protobuf string, which must be UTF-8.

/// A byte that is not UTF-8 stands as this private-use character plus its value.
const ESCAPES: u32 = 0x10_FE00;

fn escaped_byte(character: char) -> Option<u8> {
    // No ASCII, or a slash or a dot could be smuggled past the check of a path.
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?).ok().filter(|byte| !byte.is_ascii())
}

pub(super) fn to_text(name: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(ESCAPES + u32::from(byte));
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub(super) fn to_bytes(text: &str) -> Vec<u8> {
    let mut name = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => name.push(byte),
            None => name.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_and_ordinary_ones_are_unchanged() {
        assert_eq!(to_text("données 表.csv".as_bytes()), "données 表.csv");
        for name in [b"caf\xe9.csv".as_slice(), b"\xff\xfe\xf4\x8f", "\u{10FEE9}".as_bytes()] {
            assert_eq!(to_bytes(&to_text(name)), name);
        }
    }

    #[test]
    fn no_character_stands_for_a_slash_a_dot_or_a_nul() {
        let text = "\u{10FE2E}\u{10FE2F}\u{10FE00}";
        assert_eq!(to_bytes(text), text.as_bytes());
    }
}
