//! A name by which the Owner can tell a device. No text of the header itself is kept.

// The first match counts: most browsers also claim to be those below them.
const BROWSERS: [(&str, &str); 8] = [
    ("Edg", "Edge"),
    ("OPR/", "Opera"),
    ("SamsungBrowser/", "Samsung Internet"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("CriOS/", "Chrome"),
    ("Chrome/", "Chrome"),
    ("AppleWebKit/", "Safari"),
];

const SYSTEMS: [(&str, &str); 7] = [
    ("iPhone", "iPhone"),
    ("iPad", "iPad"),
    ("Android", "Android"),
    ("CrOS", "ChromeOS"),
    ("Macintosh", "Mac"),
    ("Windows", "Windows"),
    ("Linux", "Linux"),
];

pub fn name(user_agent: &str) -> String {
    let first_of = |known: &[(&str, &'static str)]| {
        known.iter().find(|(mark, _)| user_agent.contains(mark)).map(|&(_, name)| name)
    };
    match (first_of(&BROWSERS), first_of(&SYSTEMS)) {
        (browser, Some(system)) => format!("{} on {system}", browser.unwrap_or("A browser")),
        (browser, None) => browser.unwrap_or("Unknown device").to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_browser_is_not_taken_for_those_that_it_imitates() {
        const WEBKIT: &str = "AppleWebKit/537.36 (KHTML, like Gecko)";
        for (system, rest, name) in [
            ("iPhone; CPU iPhone OS 18_0 like Mac OS X", "Version/18.0 Safari/604.1", "Safari on iPhone"),
            ("iPhone; CPU iPhone OS 18_0 like Mac OS X", "CriOS/130.0 Safari/604.1", "Chrome on iPhone"),
            ("Linux; Android 10; K", "Chrome/130.0.0.0 Mobile Safari/537.36", "Chrome on Android"),
            ("Windows NT 10.0; Win64; x64", "Chrome/130.0 Safari/537.36 Edg/130.0", "Edge on Windows"),
        ] {
            assert_eq!(super::name(&format!("Mozilla/5.0 ({system}) {WEBKIT} {rest}")), name);
        }
        assert_eq!(super::name("curl/8.0 \x1b[2J"), "Unknown device");
    }
}
