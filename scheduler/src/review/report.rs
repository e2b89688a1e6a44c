//! A reviewer's report, and how it is read from the reviewer's last words.

use std::fmt;

use hub_core::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::markdown::last_json_block;
use crate::model::FixLevel;

const MAX_FINDINGS: usize = 200;
const MAX_TEXT_CHARS: usize = 4000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Report {
    pub summary: String,
    pub findings: Vec<Finding>,
    /// What the reviewer checked and found sound.
    pub verified: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub severity: FixLevel,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// From 1, in the file as the task leaves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub summary: String,
    /// The input or state that brings the fault out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
}

impl Report {
    /// From the last fenced `json` block. The error tells the reviewer what to do better.
    pub fn parse(said: &str) -> Result<Self, String> {
        let block = last_json_block(&text::normalize(said)).ok_or("it has no fenced `json` block")?;
        let json: Value = serde_json::from_str(&block)
            .map_err(|error| format!("its last `json` block is not JSON: {error}"))?;
        let mut report = Self::try_from(json)?;
        // That is for radian to say: a reviewer cannot excuse its own findings.
        report.findings.iter_mut().for_each(|finding| finding.pre_existing = false);
        Ok(report)
    }

    pub fn failing(&self, fix_level: FixLevel) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.fails(fix_level))
    }
}

impl TryFrom<Value> for Report {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        // A report may also list its findings under two keys that imply their severity.
        let lists =
            [("findings", None), ("blocking", Some(FixLevel::Major)), ("suggestions", Some(FixLevel::Minor))];
        if !lists.iter().any(|(key, _)| json[key].is_array()) {
            return Err("its report has no `findings` list".into());
        }
        let mut findings = Vec::new();
        for (key, implied) in lists.into_iter().filter(|(key, _)| !json[key].is_null()) {
            for entry in json[key].as_array().ok_or_else(|| format!("its `{key}` is not a list"))? {
                findings.push(Finding::read(entry, implied)?);
            }
        }
        if findings.len() > MAX_FINDINGS {
            return Err(format!("it has over {MAX_FINDINGS} findings"));
        }
        let verified = json["verified"].as_array().into_iter().flatten().filter_map(words);
        Ok(Self {
            summary: words(&json["summary"]).unwrap_or_default(),
            findings,
            verified: verified.take(MAX_FINDINGS).collect(),
        })
    }
}

impl Finding {
    pub fn fails(&self, fix_level: FixLevel) -> bool {
        // Levels are ordered from the gravest.
        self.severity <= fix_level && !self.pre_existing
    }

    pub fn place(&self) -> Option<(&str, u32)> {
        self.file.as_deref().zip(self.line)
    }

    /// A finding that cannot be weighed is an error, never dropped: it might be the one that blocks.
    fn read(entry: &Value, implied: Option<FixLevel>) -> Result<Self, String> {
        let severity = words(&entry["severity"]).or_else(|| words(&entry["level"]));
        let severity = severity.map_or(implied, |word| word.to_lowercase().parse().ok());
        let summary = [&entry["summary"], &entry["text"], entry].into_iter().find_map(words);
        let line = entry["line"].as_u64().or_else(|| {
            let range = entry["line"].as_str()?;
            range.split('-').next()?.trim().parse().ok()
        });
        Ok(Self {
            severity: severity.ok_or("a finding's `severity` is not critical, major or minor")?,
            file: words(&entry["file"]),
            line: line.and_then(|line| line.try_into().ok()).filter(|&line| line > 0),
            summary: summary.ok_or("a finding has no `summary`")?,
            trigger: words(&entry["trigger"]),
            pre_existing: entry["pre_existing"] == true,
        })
    }
}

/// `[severity] file:line summary — trigger`, on one line.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.file.as_ref().map(|file| format!("{file}{line} ")).unwrap_or_default();
        let trigger = self.trigger.as_ref().map(|trigger| format!(" — {trigger}")).unwrap_or_default();
        let whole = format!("[{}] {place}{}{trigger}", self.severity, self.summary);
        f.write_str(&text::printable(&text::one_line(&whole)))
    }
}

fn words(value: &Value) -> Option<String> {
    let words = value.as_str().map(str::trim).filter(|words| !words.is_empty())?;
    Some(text::shorten(words, MAX_TEXT_CHARS).into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;
    use strum::VariantArray;

    use super::*;

    fn parse(json: Value) -> Result<Vec<String>, String> {
        let report = Report::parse(&format!("```json\n{json}\n```"))?;
        Ok(report.findings.iter().map(Finding::to_string).collect())
    }

    #[test]
    fn a_finding_that_cannot_be_weighed_spoils_the_report() {
        for findings in
            [json!([{"severity": "high", "summary": "a"}]), json!([{"severity": "major"}]), json!(["a"])]
        {
            assert!(parse(json!({"findings": findings})).is_err(), "{findings}");
        }
        assert!(parse(json!({"summary": "Fine."})).is_err());
        assert!(parse(json!({"findings": "some", "suggestions": []})).is_err());
    }

    #[test]
    fn loose_spellings_are_read() {
        let finding =
            json!({"severity": "Major", "file": "a.rs", "line": "12-14", "summary": "a\nb", "trigger": "c"});
        assert_eq!(parse(json!({"findings": [finding]})).unwrap(), ["[major] a.rs:12 a b — c"]);
        let implied = json!({"blocking": ["a", {"text": "b", "level": "critical"}], "suggestions": ["c"]});
        assert_eq!(parse(implied).unwrap(), ["[major] a", "[critical] b", "[minor] c"]);
    }

    fn report() -> impl Strategy<Value = Report> {
        let words = || r#"[a-zé`~"{](.|\n|```json\n){0,12}[a-z`}]"#;
        let (maybe, line) = (|| prop::option::of(words()), prop::option::of(1..u32::MAX));
        let finding = (select(FixLevel::VARIANTS), maybe(), line, words(), maybe()).prop_map(
            |(severity, file, line, summary, trigger)| Finding {
                severity,
                file,
                line,
                summary,
                trigger,
                pre_existing: false,
            },
        );
        (words(), prop::collection::vec(finding, 0..4), prop::collection::vec(words(), 0..3))
            .prop_map(|(summary, findings, verified)| Report { summary, findings, verified })
    }

    /// What may stand around a report, such as a clean one that the reviewer quotes from the work.
    fn prose() -> impl Strategy<Value = String> {
        let piece = prop_oneof![
            "[a-z ]{0,20}",
            Just("```json``` is inline".to_owned()),
            Just("```rust\nlet a = 1;\n```".to_owned()),
            Just("````markdown\n```json\n{\"findings\": []}\n```\n````".to_owned()),
        ];
        prop::collection::vec(piece, 0..4).prop_map(|pieces| pieces.join("\n"))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_last_block_is_read_whatever_surrounds_it(
            (earlier, last) in (report(), report()),
            (before, after) in (prose(), prose()),
            (fence, newline) in (select(&["```", "````", "~~~", "  ```"][..]), select(&["\n", "\r\n"][..])),
        ) {
            let mut json = json!(last);
            json["findings"].as_array_mut().unwrap().iter_mut().for_each(|it| it["pre_existing"] = true.into());
            let said = format!("```json\n{}\n```\n{before}\n{fence}json\n{json:#}\n{fence}\n{after}", json!(earlier));
            prop_assert_eq!(Report::parse(&said.replace('\n', newline)), Ok(last));
        }

        #[test]
        fn a_report_that_was_cut_off_never_gives_way_to_an_earlier_one(report in report(), kept in 0.0..1.0) {
            let json = json!(report).to_string();
            let cut = &json[..json.floor_char_boundary((json.len() as f64 * kept) as usize)];
            let said = format!("```json\n{{\"findings\": []}}\n```\n```json\n{cut}");
            prop_assert!(Report::parse(&said).is_err());
        }

        #[test]
        fn a_printed_finding_is_one_harmless_line(report in report()) {
            for finding in report.findings {
                prop_assert!(!finding.to_string().contains(char::is_control));
            }
        }

        #[test]
        fn no_text_makes_it_panic(said in r#"(```|~~~|json|\n|\r|é|[{}\[\]":, ]|findings|line|-?1e?9{0,25}){0,40}"#) {
            let _ = Report::parse(&said);
        }
    }
}
