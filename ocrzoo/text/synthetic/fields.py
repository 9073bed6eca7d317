"""Text that no dictionary has: addresses, codes, amounts, cells, and the rows of receipts."""

import re
from collections.abc import Callable
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

# In a shape, {name} is one of the named shapes below, or a word. Of the other characters, 9 is any
# digit and 1 any but zero; inside <>, A is a capital, a a small letter, X a capital or a digit,
# x a letter or a digit, and h a hexadecimal digit.
_SHAPES = {
    "field": "{email}|{email}|{email}|{url}|{url}|{url}|{code}|{code}|{date}|{date} {time}|{time}|"
    "{price}|{price}|{phone}|{street}|{path}|{Word}: {field}|{Word} {code}",
    "receipt": "{amount}|{amount}|{amount}|{price}|{total} {price}|{total}: {amount}|{WORD} {WORD}|"
    "{WORD} {WORD} {amount}|1 x {amount}|1 {Word} {amount}|1 @ {amount}|{date} {time}|{date}|"
    "{WORD}: {code}|{code}|{STREET}|TEL: {phone}|{total} 1% {amount}|{Word} {word} {price}",
    "cell": "0|0|0|9|9|9|9|9|9|1|1|{share}|{share}|{share}|9.9|19.9|19|19|19|199|199|"
    "{number}|{number}|{number}|{number}|{number}|{number}|"
    "{number}|{number}|{sign}|{sign}|{roman}|{ROMAN}|<A>|<A>|<a>|<AA>|<AAA>|{word}|{Word}|{Word}|"
    "{item}|{item}|{price}|{measure}|{year}|{date}|{Word} {word}|{code}",
    "number": "9|19|199|1999|9.9|9,9|9.99|9,99|19.9|19,9|0.999|0,999|199.9|199,9|1,999|1.999|1 999|"
    "19,999|19.999|19 999|199,999|199 999|1,999,999|1.999.999|1 999 999|{whole}%|{whole}.9%|"
    "{whole},9%|{whole} %|-{whole}|-9.9|-9,99|–{whole}.9|+{whole}|({whole})|({whole}.9)|"
    "{amount}|{year}|{year}|19-199|19–19|1/1|19999|.99|{whole}*|{compare}{whole}",
    "share": "9%|19%|19%|9.9%|19.9%|19.9%|19,9%|9.99%|100%|0%|(19%)|-9.9%",
    "sign": "-|-|-|–|–|—|x|X|X|%|€|$|£|*|+|=|#|&|§|•|n/a|N/A|n.a.|:|?",
    "compare": "<|>|≤|≥|±|≈|~|< |> |≤ |≥ |± |= ",
    "roman": "i|ii|iii|iv|v|vi|vii|viii|ix|x|xi|xii|xiv|xv|xix|xx",
    "item": "1.|1.|19.|1)|(1)|<a>)|(<a>)|<A>.|1.1|1.1.|1.1.1|{ROMAN}.|({roman})|[1]|- 19 -|•|•|•",
    "measure": "{number} {unit}|{number}{unit}|19°|19 °C|1½|¼|¾|19‰|1×19",
    "unit": "kg|g|mg|t|m|km|cm|mm|µm|m²|m³|km²|l|ml|h|min|kW|kWh|MB|km/h|µg/m³|bn|pcs",
    "formula": "<a> {operator} 19|<A> {operator} {number}|<a>{operator}<a>|19 {operator} 19 = 199|"
    "<a>² + <a>²|√<a>|√1|∞|<A>(<a>)|<a>(<a>)|<A> → <A>|<a>_<a>|<a>^1",
    "operator": "=|=|+|-|×|÷|±|<|>|≤|≥|≠|≈|·",
    # What stands among the words of running text.
    "inline": "{number}|{number}|{number}|{number}|9|19|19|{year}|{year}|{year}|({year})|{date}|"
    "{year}-{year}|{year}–99|{item}|{price}|{measure}|{measure}|{formula}|{formula}|"
    "§ 19|§1|№ 19|n° 19|1º|1ª|¶ 1|© {year}|[19]|[1,19]|9:99|{ROMAN}|<A>1|<A>-19|<AA>999|<A>.|"
    "<A>.<A>.|<a>.<a>.,|#19|1st|19th|{code}|{name} 1, {year}",
    "form": "{Word}:|{WORD}:|{WORD} {WORD}:|{Word} {word}:|{WORD}|{WORD} {WORD}|{Word} {Word}|"
    "<A>. <A>. {Word}|{date}|{name} 1, {year}|{phone}|{phone}|{street}|{STREET}|{code}|{number}|"
    "${amount}|{WORD}: {Word}|({Word})|{item} {Word}|{Word}/{Word}|{WORD} #|{WORD} NO.|{time}",
    "capitals": "{WORD}|{WORD}|{WORD}|{WORD}|{WORD}:|{WORD},|{WORD}.|<A>.|{number}|{WORD}/{WORD}",
    "choice": "{box} {Word}|{box} {Word}|{box} {Word} {word}|{Word} {box}|{box} {WORD}|{box}|"
    "{box} Yes|{box} No|{Word} {word}? {box}|{Word}: {box} {word}|{box} {number}",
    "box": "☐|☐|☒",
    "comb": "9999999999|999999|99999999|<XXXXXX>|<AA>999999|<AA>99<XXXXXXXX>|{WORD}|{WORD}|9999",
    "notation": "{word}|{word}|{word}|{Word}|{word}{up}|{word}.{up}|{word},{up}|{Word}{up}|"
    "{year}{up}|{number}{up}|10{up}|10⁻{up}|<a>{up}|<a>{down}|<A>{down}|<A>{down}<A>|<AA>{down}|"
    "{up} {Word}|{up}{Word}|({word}){up}|{operator}|{unit}⁻¹|{number}|<A> {word}|A {word}|I {word}",
    "up": "{raised}|{raised}|{raised}|{raised}{raised}",
    "raised": "⁰|¹|¹|²|²|³|³|⁴|⁵|⁶|⁷|⁸|⁹",
    "down": "₀|₁|₁|₂|₂|₂|₃|₄|₅|₆|₇|₈|₉|₁₀|₁₂",
    "source": "{word}|{word}|{word}_{word}|{word}({word})|{word}.{word}()|{word}[<a>]|'{word}'|19|"
    '"{word}"|=|=|==|+=|->|{word};|{word}:|{word},|if|for|in|return|def|int|#|//|{|}|);|${word}',
    "email": "{user}@{host}",
    "user": "{word}|{word}.{word}|<a>.{word}|{word}_{word}|{word}99|{word}-{word}|{word}.{word}9|"
    "{word}+{word}|<a>{word}|{Word}.{Word}|info|support|{word}_999",
    "host": "{word}.{top}|{word}.{top}|{word}.{top}|{word}-{word}.{top}|{word}.{word}.{top}|"
    "mail.{top}|example.{top}|{word}9.{top}",
    "top": "com|com|com|com|org|org|net|io|de|fr|edu|gov|co.uk|info|eu|es|it|nl|ch|dev|ai|<aa>",
    "url": "https://www.{host}{tail}|https://{host}{tail}|https://{host}{tail}|http://{host}{tail}|"
    "www.{host}{tail}|{host}{tail}",
    "tail": "|/|/{word}|/{word}{tail}|/{word}/{word}|/{word}-{word}{tail}|/{word}.{suffix}|"
    "/{word}?id=1999|/?<a>={word}&{word}=9|/{word}#{word}|/{word}_{word}|/<xxxxxxx>|/v1{tail}|"
    "/1999{tail}|:8099{tail}|/~{word}|/{word}%20{word}",
    "suffix": "html|html|php|pdf|txt|png|jpg|csv|json|py|docx|zip",
    "path": "/{word}/{word}/{word}.{suffix}|C:\\{Word}\\{Word}\\{word}.{suffix}|{word}_99.{suffix}|"
    "{word}.{word}({word}, 9)|{word}_{word} = [9, 19];|--{word}={word}|199.19.9.199|v1.9.19",
    "code": "<AA>99 9999 9999 9999 9999|<AA>99<XXXX>9999999999|<AAA>-9999-999|<AA>-99999|#999999|"
    "<XXXXXXXX>|<XXXX>-<XXXX>-<XXXX>|<hhhhhhhh>-<hhhh>|999999999999|<A>9999999|0009999|"
    "9999 9999 9999|No. 19999|<AA>/9999/99|999999-<A>|****9999|<A>9<A> 9<AA>|(99999-<A>)",
    "date": "{day}/{month}/{year}|{day}.{month}.{year}|{year}-{month}-{day}|{month}/{day}/99|"
    "{day}-{month}-{year}|{day} {name} {year}|{name} {day}, {year}|{day}-{NAME}-99",
    "day": "<0>1|<1>9|29|30|31|1",
    "month": "<0>1|<0>1|<0>1|<1>0|<11>|<1>2",
    "year": "20<1>9|2029|2029|2099|<19>99",
    "name": "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|January|March|June|October|December",
    "time": "<1>9:59|09:39:49|1:29 PM|<1>9:<1>9:09|1:45 am|29:00",
    "amount": "{whole}.{cents}|{whole}.{cents}|{whole}.{cents}|{whole}.{cents}|{whole},{cents}|"
    "1,999.{cents}|{whole}.{cents}|{whole}.{cents}|{whole}.{cents}|{rare}",
    "rare": "1.999,{cents}|19,999.{cents}|-{whole}.{cents}|1 999,{cents}|{whole}.999|"
    "({whole}.{cents})|{whole}.{cents}-|1999.{cents}|1,999,999",
    "whole": "0|1|1|1|19|19|19|19|199|199",
    "cents": "99|99|99|00|00|90|90|95",
    "price": "{amount}|${amount}|${amount}|$ {amount}|€{amount}|{amount} €|£{amount}|"
    "{currency} {amount}|{currency}{amount}|{amount} {coin}|{coin}{whole}|"
    "{amount} {currency}|{amount} <A>|*{amount}",
    "currency": "USD|EUR|RM|RM|CHF|GBP|Rs|kr|<AAA>",
    "coin": "€|£|¥|¢|₽|₴|₺|zł|Kč|Ft|руб.",
    "total": "TOTAL|Total|SUBTOTAL|Sub Total|CASH|Cash|CHANGE|Change|TAX|VAT|GST|Amount|QTY|"
    "Discount|Rounding|VISA|Balance due|Summe|MwSt",
    "phone": "+19 999 999999|(199) 999-9999|099-999 9999|+1-999-999-9999|09 99 99 99 99|"
    "09-99999999",
    "street": "199 {Word} {way}|19 {Word} {way}, {Word} 99999|{Word}str. 19|19, rue {Word}|"
    "99999 {Word}|{Word}, <AA> 99999|P.O. Box 1999|Apt. 1<A>, 19 {Word} {way}",
    "way": "Street|St.|Road|Rd|Avenue|Ave.|Lane|Drive|Blvd",
}
_CHOICES = {name: shapes.split("|") for name, shapes in _SHAPES.items()}
_PART = re.compile(r"\{(\w+)\}|<(\w+)>|([19])")
_LETTERS = {
    "A": ascii_uppercase,
    "a": ascii_lowercase,
    "X": ascii_uppercase + 2 * digits,
    "x": ascii_letters + digits,
    "h": digits + "abcdef",
}


def draw_field(rng: Random, name: str, word: Callable[[], str]) -> str:
    """A text of one of the named shapes, such as "field" or "cell". `word` gives a random word."""

    def filled(part: re.Match[str]) -> str:
        inner, letters, digit = part.groups()
        if inner:
            return draw_field(rng, inner, word)
        if digit:
            return rng.choice(digits[digit == "1" :])
        return "".join(rng.choice(_LETTERS.get(char, char)) for char in letters)

    shape = name.lower()
    text = word() if shape == "word" else _PART.sub(filled, rng.choice(_CHOICES[shape]))
    return text.upper() if name.isupper() else text.capitalize() if name.istitle() else text
