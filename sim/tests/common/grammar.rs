//! Generates random expressions from a seed.
//!
//! A *form* is an expression with holes, such as `@n + @n`. Each `@x` is replaced by one of the
//! choices that `CHOICES` lists for the letter `x`.
use tfchurn_sim::value::Digest;

/// The choices are separated by ` ¦ ` or a line break.
const CHOICES: &[(char, &str)] = &[
    ('a', "@s ¦ @s ¦ @n ¦ @b ¦ @l ¦ @l ¦ @m ¦ @m ¦ null ¦ tostring(null)"),
    ('b', r#"true ¦ false ¦ true ¦ false ¦ "true" ¦ "0""#),
    ('i', r#"0 ¦ 1 ¦ 1 ¦ 2 ¦ 2 ¦ 3 ¦ 5 ¦ 8 ¦ -1 ¦ -3 ¦ "1""#),
    (
        'n',
        r#"@i ¦ @i ¦ 10 ¦ 16 ¦ 255 ¦ 0.5 ¦ -2.75 ¦ 0.1 ¦ 1e6 ¦ 1e-7 ¦ 9223372036854775808 ¦ "1.50""#,
    ),
    ('k', r#""a" ¦ "a" ¦ "b" ¦ "c" ¦ "B" ¦ "0" ¦ "é""#),
    (
        's',
        r#"@k ¦ @k ¦ "" ¦ " " ¦ "," ¦ "a,b,,c" ¦ "Hello wORLD" ¦ " a\tb\r\n" ¦ "x\ny\n" ¦ "10" ¦ "ff"
        "abab" ¦ "e\u0301ß" ¦ "日本👍🏽" ¦ "<a&b>" ¦ "\"q\" \\" ¦ "$${x}" ¦ "yes" ¦ "a: b" ¦ "a+b %2F""#,
    ),
    ('w', "[] ¦ [@s] ¦ [@k, @k, @k] ¦ [@s, @s, @s] ¦ [@k, null, @s]"),
    ('u', "[] ¦ [@n] ¦ [@n, @n] ¦ [@i, @i, @i, @i]"),
    (
        't',
        "@w ¦ @w ¦ @u ¦ [@b, @b] ¦ [@s, @n, @b] ¦ [@w, @u] ¦ [[@i], [[@k]], @k] ¦ [@o, @o]
        [{ a = @k, b = @u }, { a = @i, b = @u }]",
    ),
    (
        'l',
        "@t ¦ @t ¦ @t ¦ tolist(@w) ¦ tolist(@u) ¦ toset(@w) ¦ toset(@u) ¦ tolist(@t) ¦ toset(@t)",
    ),
    (
        'o',
        "{} ¦ { a = @s } ¦ { a = @n, b = @n } ¦ { b = @k, a = @b, c = null } ¦ { a = @w, b = @w }
        { (@k) = @i, (@k) = @k } ¦ { a = { b = @i }, c = { b = @s } }",
    ),
    ('m', "@o ¦ @o ¦ tomap(@o)"),
    (
        'y',
        "string ¦ number ¦ bool ¦ any ¦ list(string) ¦ list(any) ¦ set(number) ¦ map(string)
        map(any) ¦ list(list(string)) ¦ tuple([string, number]) ¦ object({ a = string })
        object({ a = any, z = optional(number) })",
    ),
    (
        'c',
        r#""10.0.0.0/16" ¦ "10.1.2.3/8" ¦ "192.168.0.0/30" ¦ "128.0.0.0/1" ¦ "fd00::/56" ¦ "10.0.0.1""#,
    ),
    (
        'd',
        r#""2024-02-29T23:59:59Z" ¦ "1999-01-02T03:04:05+05:30" ¦ "2030-12-31T00:00:00-08:00"
        "2024-02-29T23:59:59.5Z" ¦ "2023-02-29T00:00:00Z""#,
    ),
    (
        'D',
        r#""YYYY-MM-DD" ¦ "EEE, D MMM YY hh:mm:ss ZZZ" ¦ "EEEE MMMM H AA 'at' Z" ¦ "ZZZZZ aa" ¦ "Q""#,
    ),
    ('e', r#""1h" ¦ "-90m" ¦ "1.5h30s" ¦ "8760h" ¦ "500ms" ¦ "0" ¦ "1d""#),
    ('E', r#""UTF-8" ¦ "UTF-16LE" ¦ "UTF-16BE" ¦ "windows-1252" ¦ "Shift_JIS" ¦ "none""#),
    (
        'f',
        r#""%s" ¦ "%d" ¦ "%v" ¦ "%#v" ¦ "%q" ¦ "%t" ¦ "%5.2f" ¦ "%-4s|" ¦ "%03d" ¦ "%x" ¦ "%e" ¦ "%g"
        "%+d%%" ¦ "%.1s" ¦ "%b" ¦ "%[1]v%[1]v" ¦ "%6v""#,
    ),
    (
        'r',
        r#""a" ¦ "[a-z]+" ¦ "(a)(b)?" ¦ "(?P<x>\\w)" ¦ "^\\s*" ¦ "\\d+$" ¦ "(?i)b|," ¦ "." ¦ "(""#,
    ),
    ('R', r#""/a/" ¦ "/(\\w)(\\w)/" ¦ "/\\s+/" ¦ "/b*/" ¦ "/""#),
    ('p', r#""a/b.txt" ¦ "/a/b/" ¦ "a/../b" ¦ "." ¦ "/" ¦ """#),
    ('F', r#""files/a.txt" ¦ "./files/deep/b.tpl" ¦ "files/missing""#),
    ('g', r#""*" ¦ "**" ¦ "**/*.tpl" ¦ "{a,b}.*" ¦ "deep/?.t[a-z]l" ¦ "none""#),
    ('j', r#"jsonencode(@a) ¦ jsonencode(@a) ¦ "[1, 2.50, 1e3]" ¦ "{\"a\": 1," ¦ @s"#),
    ('Y', r#"yamlencode(@a) ¦ @j ¦ "a: [1, b]\nc: ~" ¦ "- &x 0x1F\n- *x\n- no" ¦ "a: |\n  b\n""#),
    ('C', r#""a,b\n1,2\n" ¦ "a\n\"x,y\"\r\n" ¦ "a,b" ¦ "a,b\n1" ¦ "a,a\n1,2" ¦ """#),
];

/// Every operator, conditional, `for`, splat and template form.
pub const SYNTAX: &str = r#"
    @n + @n ¦ @n - @n ¦ @n * @n ¦ @n / @n ¦ @n % @n ¦ -(@n) ¦ @i + @i * @i - @i
    @n < @n ¦ @n <= @n ¦ @n > @n ¦ @n >= @n ¦ @a == @a ¦ @l == @l ¦ @m != @m ¦ @k != @k
    @b && @b ¦ @b || @b ¦ !@b ¦ @b || @b && !@b ¦ @b && @l[@i] == @k ¦ @l[@i] == @k || @b
    @b ? @a : @a ¦ @b ? @l : @l ¦ @b ? @m : @m ¦ @b ? @m : {} ¦ @b ? @n : @s
    @b ? @a : null ¦ @b ? @l[@i] : @a
    @b ? { a = @k, b = null, c = @w } : {}
    @l[@i] ¦ @m[@k] ¦ @m.a ¦ @l.0 ¦ { (@s) = @a, b = @a }
    [for x in @l : x] ¦ [for k, x in @l : [k, x]] ¦ [for k, x in @m : [k, x]]
    [for x in @l : x if x != @k] ¦ [for x in @l : x if @b] ¦ { for x in @l : x => @i }
    { for k, x in @m : x => k... } ¦ { for k, x in @l : k => x if @b }
    [for x in @l : [for y in @l : [x, y]]]
    @a[*] ¦ @l[*].a ¦ @l.*.a ¦ @l[*].b[0] ¦ @l.*.b[0] ¦ @m[*].a ¦ [@a, @a][*][*] ¦ @l[*].b[*]
    "${@a}" ¦ "<${@a}>" ¦ "${@s}${@n}" ¦ " a ${~ @s ~} b " ¦ "%{ if @b }${@n}%{ endif }"
    "%{ if @b ~} a %{~ else } b %{ endif }" ¦ "%{ for k, x in @l }${k}=${x},%{ endfor }"
    "%{ for k, x in @m ~} ${k} %{~ endfor }"
    try(@l[@i], @m[@k], @a) ¦ can(@m[@k]) ¦ max(@u...) ¦ concat([@l, @l]...)
"#;

/// The functions that work on collections.
pub const COLLECTIONS: &str = r#"
    alltrue([@b, @b]) ¦ anytrue([@b, @b]) ¦ chunklist(@l, @i) ¦ coalesce(@s, @s) ¦ coalesce(@a, @a)
    coalescelist(@l, @l) ¦ compact(@w) ¦ concat(@l, @l) ¦ contains(@l, @k) ¦ contains(@l, @a)
    distinct(@l) ¦ element(@l, @i) ¦ flatten(@l) ¦ flatten([@a, @l]) ¦ index(@w, @k) ¦ join(@s, @l)
    keys(@m) ¦ length(@a) ¦ lookup(@m, @k) ¦ lookup(@m, @k, @a) ¦ merge(@m, @m) ¦ one(@l)
    matchkeys([@s, @n], [@k, @k], @w) ¦ reverse(@l) ¦ setintersection(@l, @l) ¦ setproduct(@l, @l)
    setsubtract(@l, @l) ¦ setunion(@l, @l) ¦ slice(@l, @i, @i) ¦ slice(@l, 0, @i) ¦ sort(@l)
    sum(@u) ¦ tolist(@l) ¦ tomap(@m) ¦ toset(@l) ¦ transpose({ a = @w, b = @w }) ¦ values(@m)
    zipmap([@k, @k], [@a, @a]) ¦ zipmap(@w, @l) ¦ formatlist(@f, @l) ¦ formatlist("%v%v", @a, @l)
    jsonencode(@a) ¦ yamlencode(@a) ¦ format(@f, @a) ¦ startswith("a-${@s}", @k)
"#;

pub fn forms(list: &str) -> Vec<&str> {
    list.split(['¦', '\n']).map(str::trim).filter(|form| !form.is_empty()).collect()
}

pub struct Generator(pub Digest);

impl Generator {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.and(bound);
        self.0.index_below(bound)
    }

    /// Fills in the holes of `form`, occasionally with a value of the wrong kind. Each filling is passed
    /// through `wrap`.
    pub fn fill(&mut self, form: &str, wrap: &mut dyn FnMut(String) -> String) -> String {
        self.fill_at(0, form, wrap)
    }

    fn fill_at(&mut self, depth: u8, form: &str, wrap: &mut dyn FnMut(String) -> String) -> String {
        let mut pieces = form.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_type = piece.starts_with('y');
            let name = if depth == 0 && !is_type && self.below(12) == 0 { "a" } else { piece };
            let choices = CHOICES.iter().filter(|(letter, _)| name.starts_with(*letter));
            let choices: Vec<_> = choices.flat_map(|(_, list)| forms(list)).collect();
            let choice = choices[self.below(choices.len())];
            let part = self.fill_at(depth + 1, choice, wrap);
            let part = wrap(part);
            let is_traversed = piece[1..].starts_with(['.', '[']);
            text += &if is_traversed { format!("({part})") } else { part };
            text += &piece[1..];
        }
        text
    }
}
