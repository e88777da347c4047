//! Properties that hold for any input, tried on seeded random ones.

use autobrowse_core::{
    command::{Command, USAGE},
    inputs::Inputs,
    policy::{DomainPolicy, web_url},
    secret::{Secret, Secrets},
    strategy::{Edit, Forbidden, Revision},
    task::Task,
};
use fastrand::Rng;

const AWKWARD: &[&str] = &[
    " ", " ", "\"", "'", "\\", "=", "@e1", "#a", "{{", "}}", "é", "日", "\n", "\t", "--", ">>", "&", "<", "%", "+",
    "/", "$1", "a", "B", "7", ".", ",", "-",
];

fn seeds(count: u64) -> impl Iterator<Item = Rng> {
    (0..count).map(Rng::with_seed)
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pick(random, pieces)).collect()
}

#[test]
fn a_command_is_one_of_the_listed_and_reads_back_as_itself() {
    let verbs: Vec<_> = USAGE.iter().filter_map(|usage| usage.split(' ').next()).collect();
    let words: Vec<_> = USAGE.iter().flat_map(|usage| usage.split([' ', '|', '[', ']'])).collect();
    let targets = [
        "@e7",
        "button=Next",
        "textbox=\"First name\"",
        "label=A",
        "text=B",
        "#c",
        "//a[@id='x']",
        "12",
        "n=b::text",
        "https://example.com/",
    ];
    let mut accepted = 0;
    for mut random in seeds(60_000) {
        let verb = if random.u8(..10) == 0 {
            pick(&mut random, &["eval", "sh", "rm", ";", "exec"])
        } else {
            pick(&mut random, &verbs)
        };
        let line = (0..random.usize(..4)).fold(verb.to_owned(), |line, _| match random.u8(..4) {
            0 => format!("{line} {}", text(&mut random, AWKWARD, 4)),
            1 => format!("{line} {}", pick(&mut random, &words)),
            _ => format!("{line} {}", pick(&mut random, &targets)),
        });
        if let Ok(command) = line.parse::<Command>() {
            accepted += 1;
            assert!(verbs.contains(&verb), "{line:?}");
            assert_eq!(
                command.to_string().parse().as_ref(),
                Ok(&command),
                "{line:?} is written {:?}",
                command.to_string()
            );
        }
    }
    assert!(accepted > 10_000);
}

#[test]
fn a_task_means_the_same_however_it_is_typed() {
    let parse = |source: &str| Task::parse("job", source, |_| Err(std::io::ErrorKind::NotFound.into()));
    for mut random in seeds(500) {
        let mut choose = |choices: &[&'static str]| pick(&mut random, choices);
        let source = [
            choose(&["", "\n", "---\nmax_turns: 5\n---\n"]),
            "# Task: Café\n\nOrder it.\n\n",
            choose(&["## URL", "### url", "# Url:", "**URL**", "URL\n---"]),
            choose(&["\n", "\n\n"]),
            choose(&[
                "https://example.com/a_b",
                "[Shop](https://example.com/a_b)",
                "<https://example.com/a_b>",
                "`https://example.com/a_b`",
                "- https://example.com/a_b ",
            ]),
            "\n\n",
            choose(&["## Inputs", "#### INPUTS", "## Inputs:", "**Inputs:**"]),
            "\n",
            choose(&["- ", "* ", "+ ", "1. "]),
            choose(&["First name: ", "**First name**: ", "**First name:** ", "first_name:  ", "`First name`: "]),
            choose(&["Zoë 007", "`Zoë 007`", "Zoë 007  "]),
            "\n\n",
            choose(&["## Output", "## output"]),
            choose(&["\n```json\n", "\n\nReturn this:\n\n```\n"]),
            choose(&["{\"total\": 1}", "{\n  \"total\": 2, // in all\n}", "{ total: <number> }"]),
            choose(&["\n```", "\n```\n\n"]),
        ]
        .concat();
        let source = [choose(&["", "\u{feff}"]), &source.replace('\n', choose(&["\n", "\r\n"]))].concat();
        let task = parse(&source).unwrap_or_else(|error| panic!("{error} in {source:?}"));
        assert_eq!(task.url.as_deref(), Some("https://example.com/a_b"), "{source:?}");
        assert_eq!(task.cases[0].inputs.iter().collect::<Vec<_>>(), [("first_name", "Zoë 007")], "{source:?}");
        assert!(task.output.is_some_and(|output| output["total"].is_number()), "{source:?}");

        let cut = source.floor_char_boundary(random.usize(..source.len()));
        drop(parse(&[&source[..cut], &text(&mut random, AWKWARD, 8), &source[cut..]].concat()));
    }
}

#[test]
fn an_edit_changes_its_one_place_or_is_sent_back() {
    let forbidden = Forbidden { inputs: &Inputs::default(), secrets: &Secrets::default(), answers: &[] };
    let pieces = ["a", "b", "é", " ", "$0", ".*", "\n"];
    let mut applied = 0;
    for mut random in seeds(5000) {
        let [strategy, old, new] = [12, 2, 3].map(|most| text(&mut random, &pieces, most));
        let revision = Revision { hypothesis: "Why.".into(), edits: vec![Edit { old: old.clone(), new: new.clone() }] };
        match revision.apply(&strategy, &forbidden) {
            Ok(revised) if old.is_empty() => assert!(revised.contains(strategy.trim()) && revised.contains(new.trim())),
            Ok(revised) => {
                applied += 1;
                assert_eq!(strategy.matches(&old).count(), 1);
                assert_eq!(revised.trim(), strategy.replace(&old, &new).trim());
            }
            Err(_) => assert_ne!(strategy.matches(&old).count(), 1, "{strategy:?} {old:?}"),
        }
    }
    assert!(applied > 200);
}

#[test]
fn no_form_of_a_secret_survives_redaction() {
    for mut random in seeds(300) {
        let value = format!("qx{}zk", text(&mut random, AWKWARD, 6));
        let secrets = Secrets::new(vec![Secret { name: "key".into(), value: value.clone(), domains: Vec::new() }]);
        let forms = [
            value.clone(),
            url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            value
                .bytes()
                .map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02x}") })
                .collect(),
            value
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('"', "&quot;")
                .replace('\'', "&#39;"),
            serde_json::Value::from(value.clone()).to_string(),
        ];
        let page: String = forms.iter().map(|form| text(&mut random, AWKWARD, 3) + form).collect();
        let redacted = secrets.redact(&page);
        assert!(!redacted.contains("qx") && !redacted.contains("zk"), "{value:?} in {redacted:?}");
        assert_eq!(secrets.redact(&redacted), redacted);
    }
}

#[test]
fn a_wildcard_matches_whole_labels_and_a_denial_wins() {
    let labels = ["example", "com", "a", "notexample", "example-com", "EXAMPLE", "admin"];
    let policy =
        DomainPolicy::of_run(Some(vec!["*.example.com".parse().unwrap()]), vec!["admin.example.com".parse().unwrap()]);
    let mut allowed = 0;
    for mut random in seeds(20_000) {
        let host: Vec<_> = (0..random.usize(1..5)).map(|_| pick(&mut random, &labels)).collect();
        let [before, after] =
            [&["", "example.com@"][..], &["", ".", ":8443", "/example.com", "?.example.com", "#.example.com"]]
                .map(|choices| pick(&mut random, choices));
        let Some(url) = web_url(&format!("https://{before}{}{after}", host.join("."))) else { continue };
        let host: Vec<_> = host.iter().map(|label| label.to_lowercase()).collect();
        let is_allowed = host.ends_with(&["example".into(), "com".into()]) && host != ["admin", "example", "com"];
        assert_eq!(policy.check(&url).is_ok(), is_allowed, "{url}");
        allowed += usize::from(is_allowed);
    }
    assert!(allowed > 200);
}

#[test]
fn a_value_is_put_in_once_and_as_it_is() {
    for mut random in seeds(5000) {
        let pieces = [AWKWARD, &["{{first}}", "{{second}}"]].concat();
        let [first, second] = [(); 2].map(|()| text(&mut random, &pieces, 5));
        let between = text(&mut random, &["é", " ", "$1", "\\", "}"], 4);
        let inputs: Inputs = [("first", first.clone()), ("Second", second.clone())].into_iter().collect();
        assert_eq!(
            inputs.fill(&format!("{{{{ First }}}}{between}{{{{second}}}} {{{{other}}}}")),
            format!("{first}{between}{second} {{{{other}}}}")
        );
    }
}
