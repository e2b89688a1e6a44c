//! The syntax of plan and task files: fields between `---` fences, then a body.
//!
//! It looks like YAML but is not: every scalar is text until a field gives it a type, so a title
//! of `null` or a hash of `1e5…` stays what it is.

use std::fmt::{Display, Write};
use std::iter::Peekable;
use std::str::FromStr;

use hub_core::text;

const FENCE: &str = "---";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// A parsed file, from which each known field is taken in turn.
pub struct Reader {
    fields: Vec<Field>,
    body: String,
}

struct Field {
    key: String,
    line: usize,
    value: Value,
}

#[derive(PartialEq)]
enum Value {
    Absent,
    Scalar(String),
    List(Vec<String>),
}

impl Reader {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text::normalize(text);
        let mut lines =
            (1..).zip(text.split_inclusive('\n')).skip_while(|(_, line)| line.trim().is_empty()).peekable();
        if lines.next_if(|(_, line)| line.trim_end() == FENCE).is_none() {
            return Err(error(
                lines.peek().map_or(1, |&(number, _)| number),
                "the file must start with `---`",
            ));
        }
        let mut fields: Vec<Field> = Vec::with_capacity(16);
        loop {
            let Some((number, line)) = lines.next() else {
                return Err(error(text.lines().count(), "the `---` that closes the fields is missing"));
            };
            if line.trim_end() == FENCE {
                break;
            }
            if is_skipped(line) {
                continue;
            }
            let Some((key, rest)) = line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '-']))
            else {
                return Err(error(number, "expected `key: value`, or the `---` that closes the fields"));
            };
            let key = key.trim_end();
            if fields.iter().any(|field| field.key == key) {
                return Err(error(number, format!("`{key}` is given twice")));
            }
            let value =
                value(rest.trim(), &mut lines).map_err(|why| error(number, format!("`{key}`: {why}")))?;
            fields.push(Field { key: key.to_owned(), line: number, value });
        }
        lines.next_if(|&(_, line)| line == "\n");
        Ok(Self { fields, body: lines.map(|(_, line)| line).collect() })
    }

    pub fn required<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<T> {
        let line = self.line_of(key);
        self.optional(key)?.ok_or_else(|| error(line, format!("`{key}` is missing")))
    }

    pub fn optional<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Option<T>> {
        match self.take(key) {
            (_, Value::Absent) => Ok(None),
            (line, Value::Scalar(text)) => typed(key, line, &text).map(Some),
            (line, Value::List(_)) => Err(error(line, format!("`{key}` takes one value, not a list"))),
        }
    }

    pub fn or_default<T: FromStr<Err: Display> + Default>(&mut self, key: &str) -> Result<T> {
        self.optional(key).map(Option::unwrap_or_default)
    }

    pub fn list<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Vec<T>> {
        match self.take(key) {
            (_, Value::Absent) => Ok(Vec::new()),
            (line, Value::List(items)) => items.iter().map(|item| typed(key, line, item)).collect(),
            (line, Value::Scalar(_)) => Err(error(line, format!("`{key}` takes a list, such as [a, b]"))),
        }
    }

    /// An amount of money.
    pub fn dollars(&mut self, key: &str) -> Result<Option<f64>> {
        let line = self.line_of(key);
        match self.optional::<f64>(key)? {
            Some(amount) if !amount.is_finite() || amount < 0.0 => {
                Err(error(line, format!("`{key}` must be 0 or more")))
            }
            amount => Ok(amount),
        }
    }

    pub fn schema_version(&mut self) -> Result<()> {
        let line = self.line_of("schema_version");
        match self.required("schema_version")? {
            super::SCHEMA_VERSION => Ok(()),
            other => Err(error(
                line,
                format!("schema_version is {other}, and this radian reads 1; upgrade radian"),
            )),
        }
    }

    pub fn line_of(&self, key: &str) -> usize {
        self.fields.iter().find(|field| field.key == key).map_or(1, |field| field.line)
    }

    /// The body, once every field has been taken.
    pub fn finish(self) -> Result<String> {
        match self.fields.first() {
            Some(unknown) => Err(error(unknown.line, format!("unknown field `{}`", unknown.key))),
            None => Ok(self.body),
        }
    }

    fn take(&mut self, key: &str) -> (usize, Value) {
        let field = self.fields.iter().position(|field| field.key == key).map(|at| self.fields.remove(at));
        field.map_or((1, Value::Absent), |field| (field.line, field.value))
    }
}

/// Those of `keys` whose values differ between two well-formed files.
pub fn differing(one: &str, other: &str, keys: &[&'static str]) -> Vec<&'static str> {
    let (Ok(mut one), Ok(mut other)) = (Reader::parse(one), Reader::parse(other)) else {
        return keys.to_vec();
    };
    keys.iter().copied().filter(|key| one.take(key).1 != other.take(key).1).collect()
}

pub fn error(line: usize, message: impl Into<String>) -> SyntaxError {
    SyntaxError { line, message: message.into() }
}

fn typed<T: FromStr<Err: Display>>(key: &str, line: usize, text: &str) -> Result<T> {
    text.parse().map_err(|why| error(line, format!("`{key}`: {why}")))
}

fn is_skipped(line: &str) -> bool {
    matches!(line.trim_start().chars().next(), None | Some('#'))
}

/// The value that starts with `rest`, and may go on in the lines that follow.
fn value<'a>(
    rest: &str,
    lines: &mut Peekable<impl Iterator<Item = (usize, &'a str)>>,
) -> std::result::Result<Value, &'static str> {
    if is_skipped(rest) {
        let mut items = Vec::new();
        while let Some((_, line)) =
            lines.next_if(|(_, line)| is_skipped(line) || line.trim_start().starts_with("- "))
        {
            if let Some(item) = line.trim().strip_prefix("- ") {
                items.push(whole_scalar(item.trim())?);
            }
        }
        return Ok(if items.is_empty() { Value::Absent } else { Value::List(items) });
    }
    if let "|" | "|-" | ">" | ">-" = rest {
        let continues = |line: &str| line.starts_with([' ', '\t']) || line.trim().is_empty();
        let block: Vec<&str> = std::iter::from_fn(|| lines.next_if(|(_, line)| continues(line)))
            .map(|(_, line)| line.trim())
            .collect();
        let block = block.join("\n");
        return Ok(Value::Scalar(if rest.starts_with('>') {
            text::one_line(&block)
        } else {
            block.trim().to_owned()
        }));
    }
    let Some(mut rest) = rest.strip_prefix('[') else { return whole_scalar(rest).map(Value::Scalar) };
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix(']') {
            return if is_skipped(after) {
                Ok(Value::List(items))
            } else {
                Err("text follows the list; quote the value")
            };
        }
        let (item, after) = scalar(rest, &[',', ']'])?;
        items.push(item);
        let after = after.trim_start();
        rest = after
            .strip_prefix(',')
            .or(after.starts_with(']').then_some(after))
            .ok_or("the list has no closing `]`")?;
    }
}

fn whole_scalar(text: &str) -> std::result::Result<String, &'static str> {
    let (scalar, rest) = scalar(text, &[])?;
    if is_skipped(rest) { Ok(scalar) } else { Err("text follows the closing quote") }
}

/// The scalar at the start of `text`, and what follows it.
fn scalar<'a>(text: &'a str, ends_at: &[char]) -> std::result::Result<(String, &'a str), &'static str> {
    let mut chars = text.chars();
    let Some(quote @ ('"' | '\'')) = chars.next() else {
        let end = [text.find(ends_at), text.find(" #")].into_iter().flatten().min().unwrap_or(text.len());
        return Ok((text[..end].trim_end().to_owned(), &text[end..]));
    };
    let mut scalar = String::new();
    loop {
        match chars.next().ok_or("the closing quote is missing")? {
            '\'' if quote == '\'' && chars.as_str().starts_with('\'') => scalar.extend(chars.next()),
            c if c == quote => return Ok((scalar, chars.as_str())),
            '\\' if quote == '"' => scalar.push(match chars.next() {
                Some('n') => '\n',
                Some(c @ ('\\' | '"')) => c,
                _ => return Err("the only escapes are \\\\, \\\" and \\n"),
            }),
            c => scalar.push(c),
        }
    }
}

/// Builds a file, field by field.
pub struct Writer(String);

impl Writer {
    pub fn new() -> Self {
        Self(format!("{FENCE}\nschema_version: {}\n", super::SCHEMA_VERSION))
    }

    pub fn field(&mut self, key: &str, value: impl Display) -> &mut Self {
        let _ = writeln!(self.0, "{key}: {}", quoted(value));
        self
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    pub fn unless_default<T: Display + Default + PartialEq>(&mut self, key: &str, value: T) -> &mut Self {
        self.optional(key, Some(value).filter(|value| *value != T::default()))
    }

    pub fn list(&mut self, key: &str, items: &[impl Display]) -> &mut Self {
        let _ = writeln!(self.0, "{key}:{}", if items.is_empty() { " []" } else { "" });
        for item in items {
            let _ = writeln!(self.0, "  - {}", quoted(item));
        }
        self
    }

    pub fn list_unless_empty(&mut self, key: &str, items: &[impl Display]) -> &mut Self {
        if items.is_empty() { self } else { self.list(key, items) }
    }

    pub fn finish(&self, body: &str) -> String {
        format!("{}{FENCE}\n\n{body}", self.0)
    }
}

fn quoted(value: impl Display) -> String {
    let text = value.to_string();
    let plain = !text.is_empty()
        && text.trim() == text
        && !text.starts_with(|c| "[]{}#&*!|>'\"%@`-?,".contains(c))
        && !text.contains(['\n', '"', '\\'])
        && !text.contains(": ")
        && !text.contains(" #");
    if plain {
        text
    } else {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn title(fields: &str) -> Result<String> {
        Reader::parse(&format!("---\n{fields}\n---\n"))?.required("title")
    }

    #[test]
    fn scalars_may_be_plain_quoted_or_blocks() {
        assert_eq!(title("# note\n\ntitle: null # why").unwrap(), "null");
        assert_eq!(title("title: 'it''s'").unwrap(), "it's");
        assert_eq!(title(r#"title: "a\n\"b\"""#).unwrap(), "a\n\"b\"");
        assert_eq!(title("title: >\n  a\n  b").unwrap(), "a b");
        assert_eq!(title("title: |\n  a\n  b").unwrap(), "a\nb");
    }

    #[test]
    fn lists_may_be_inline_or_indented() {
        let mut reader =
            Reader::parse("---\na: [x, \"y, z\"]\nb:\n  - x\n  # no\n  - y\nc: []\n---\n").unwrap();
        let lists = ["a", "b", "c"].map(|key| reader.list::<String>(key).unwrap().join("|"));
        assert_eq!(lists, ["x|y, z", "x|y", ""]);
    }

    #[test]
    fn an_error_names_its_line() {
        assert_eq!(
            title("a: 1\ntitle: \"open").unwrap_err(),
            error(3, "`title`: the closing quote is missing")
        );
        assert_eq!(title("a: 1\na: 2").unwrap_err(), error(3, "`a` is given twice"));
        assert_eq!(title("a: 1\nwords").unwrap_err().line, 3);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_written_is_read_back_even_with_crlf_and_a_bom(
            scalar in "[ -~\n\té\u{2028}]{0,12}",
            items in prop::collection::vec("[ -~\n]{0,6}", 0..3),
            body in "[-a\n ]{0,12}",
        ) {
            let text = Writer::new().field("scalar", &scalar).list("items", &items).finish(&body);
            for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
                let mut reader = Reader::parse(&text).unwrap();
                reader.schema_version().unwrap();
                prop_assert_eq!(&reader.required::<String>("scalar").unwrap(), &scalar);
                prop_assert_eq!(&reader.list::<String>("items").unwrap(), &items);
                prop_assert_eq!(&reader.finish().unwrap(), &body);
            }
        }

        #[test]
        fn any_text_parses_or_names_one_of_its_lines(fields in r#"[-a:\[\],'"\\#>| \né]{0,30}"#) {
            let text = format!("---\n{fields}\n---\n");
            if let Err(error) = Reader::parse(&text) {
                prop_assert!((1..=text.lines().count()).contains(&error.line));
            }
        }
    }
}
