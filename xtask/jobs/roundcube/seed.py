"""One office worker's invented mail and address book, the same every time. Usage: seed.py FOLDER"""

import random
import shutil
import sqlite3
import sys
import unicodedata
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from itertools import product
from os import utime
from pathlib import Path

ACCOUNT, PASSWORD = "robin@larkfield.example", "blue-stapler-58"
ME = ("Robin Ashgrove", ACCOUNT)
FOLDERS = ["INBOX", "Drafts", "Sent", "Junk", "Trash", "Archive", "Invoices", "Newsletters", "Projects", "Büro"]
SCHEMA = Path("/usr/share/roundcube/SQL/sqlite.initial.sql")

# Who wrote to the inbox, and how often. Two of the addresses are the ends of other addresses.
WRITERS = [
    ("Marta Quill", "marta.quill@larkfield.example", 58),
    ("Trade Weekly", "news@tradeweekly.example", 55),
    ("Ann Lee", "ann.lee@fenwick.example", 5),
    ("Joann Lee", "joann.lee@fenwick.example", 4),
    ("Zoë O'Brack", "zoe.obrack@cafe-orne.example", 6),
    ("Ian Moss", "ian.moss@larkfield.example", 4),
    ("Brian Moss", "brian.moss@larkfield.example", 3),
    ("Piet Harrow", "piet.harrow@elmwick.example", 7),
    ("Søren Dahlby", "soren.dahlby@nordvik.example", 3),
    ("Garden Post", "hello@gardenpost.example", 4),
    ("Tessa Crane", "tessa.crane@elmwick.example", 3),
]
TOPICS = [
    "Budget", "Budget review", "Team lunch", "Delivery dates", "Office move", "Réunion à Saint-Orné", "Holiday rota",
    'The "Harbour" project', "Q&A notes", "Parking", "Stock count", "Grüße aus Köln", "Training day", "Trade fair",
]  # fmt: skip
ANGLES = ["", ": next steps", ": a question", " (update)", ": who can help?"]
HEADLINES = ["Paper prices", "Shipping news", "Small firms & tax", "What's new", "Café culture", "Fairs ahead"]
SENTENCES = [
    "Could you have a look before Friday?",
    "I have put the figures in the shared folder.",
    "Nothing is decided yet, so tell me what you think.",
    "We can go through it at the next meeting.",
    "Thanks for your patience with this.",
]
SUPPLIERS = [
    ("Alderwick Paper", "billing@alderwick.example"),
    ("Thorn & Vetch", "accounts@thornvetch.example"),
    ("Müller Bürobedarf", "rechnung@mueller-buero.example"),
    ("Riverton Couriers", "invoices@riverton.example"),
]
INVOICES = [204, 317, *range(2031, 2061)]
ATTACHMENTS = {
    "Price list": "prices.csv",
    "Price list for resellers": "reseller-prices.csv",
    "Price list, corrected": "prices-corrected.csv",
    "Seating plan": "seating.csv",
    "Minutes of the March meeting": "minutes-march.txt",
    "Minutes of the April meeting": "minutes-april.txt",
    "Règlement de l'été": "règlement été.txt",
    "Packing instructions": "packing.txt",
}
FIRMS = {"fenwick": "Fenwick Ltd", "elmwick": "Elmwick Hotel", "nordvik": "Nordvik A/S", "thornvetch": "Thorn & Vetch"}
FIRST_NAMES = ["Ada", "Cleo", "Dario", "Finn", "Hélène", "Nuno", "Vera", "Yusuf"]
SURNAMES = ["Birch", "Birchall", "Calloway", "Marrowby", "Núñez", "Underhill", "Wren", "Yarrow"]


def letter(sender, subject, body, to=ME, attachment=None):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = formataddr(sender), formataddr(to), subject
    message.set_content(f"Hello {to[0].split()[0]},\n\n{body}\n\nKind regards,\n{sender[0]}\n")
    if attachment:
        name, content = attachment
        subtype = "csv" if name.endswith(".csv") else "plain"
        message.add_attachment(content.encode(), "text", subtype, filename=name, params={"charset": "utf-8"})
        message.set_boundary("part")
    return message


def letters(rng):
    """Yields each message's folder, and a function from its date to the message."""

    def chat(sender, subject, to=ME):
        return lambda _: letter(sender, subject, " ".join(rng.sample(SENTENCES, 2)), to)

    def bill(supplier, number):
        def write(date):
            net = rng.randrange(4000, 400000)
            tax, due = net // 5, date + timedelta(days=rng.choice([14, 30]))
            body = (
                f"Here is our invoice INV-{number}.\n\nNet: EUR {net / 100:,.2f}\nVAT: EUR {tax / 100:,.2f}\n"
                f"Total: EUR {(net + tax) / 100:,.2f}\nDue date: {due:%Y-%m-%d}"
            )
            return letter(supplier, f"Invoice INV-{number}", body, attachment=(f"INV-{number}.txt", body))

        return write

    def enclose(subject, name):
        content = "item,amount\n" + "".join(f"{topic},{rng.randrange(1000)}\n" for topic in TOPICS)
        sender = ("Dario Wren", "dario.wren@larkfield.example")
        return lambda _: letter(sender, subject, "The file is attached.", attachment=(name, content))

    subjects = [topic + angle for topic, angle in product(TOPICS, ANGLES)]
    for name, address, count in WRITERS:
        if address.startswith(("news@", "hello@")):
            chosen = [f"{name}: {rng.choice(HEADLINES)} ({rng.choice(TOPICS)})" for _ in range(count)]
        else:
            chosen = rng.sample(subjects, count)
        for subject in chosen:
            yield "INBOX", chat((name, address), subject)
    for subject, name in ATTACHMENTS.items():
        yield "INBOX", enclose(subject, name)
    for number in INVOICES:
        yield "Invoices", bill(SUPPLIERS[number % len(SUPPLIERS)], number)
    people = [(name, address) for name, address, _ in WRITERS if "." in address.partition("@")[0]]
    for folder, count in {"Archive": 28, "Projects": 12, "Büro": 4, "Trash": 3}.items():
        for subject in rng.sample(subjects, count):
            yield folder, chat(rng.choice(people), subject)
    for subject in rng.sample(subjects, 15):
        yield "Sent", chat(ME, f"Re: {subject}", rng.choice(people))
    for headline in HEADLINES:
        yield "Newsletters", chat(WRITERS[1][:2], f"Trade Weekly: {headline}")


def seed_mail(maildir):
    rng = random.Random(7)
    places = {folder: maildir / f".{folder}".replace("ü", "&APw-") for folder in FOLDERS} | {"INBOX": maildir}
    for place, part in product(places.values(), ("cur", "new", "tmp")):
        (place / part).mkdir(parents=True)
    (maildir / "subscriptions").write_text("".join(f"{name}\n" for name in FOLDERS).replace("ü", "&APw-"))
    planned = list(letters(rng))
    rng.shuffle(planned)
    for number, (folder, write) in enumerate(planned):
        # Around noon, so that the day is the same in nearly every time zone.
        date = datetime(2025, 1, 6, 11, tzinfo=UTC) + timedelta(days=number, minutes=rng.randrange(60))
        message = write(date)
        message["Date"], message["Message-ID"] = format_datetime(date), f"<{number}@seed.example>"
        flags = "F" * (rng.random() < 0.05) + "S" * (folder != "INBOX" or rng.random() < 0.8)
        path = places[folder] / "cur" / f"{date.timestamp():.0f}.M{number}.seed:2,{flags}"
        path.write_bytes(bytes(message))
        utime(path, (date.timestamp(),) * 2)


def contacts():
    """Yields each contact's first name, surname, address and firm."""
    for name, address, _ in WRITERS:
        if "." in address.partition("@")[0]:
            domain = address.partition("@")[2].removesuffix(".example")
            yield *name.split(), address, FIRMS.get(domain, domain.title())
    for number, (first, surname) in enumerate(product(FIRST_NAMES, SURNAMES)):
        domain = "larkfield" if surname == "Wren" else list(FIRMS)[number % 7 % len(FIRMS)]
        plain = unicodedata.normalize("NFD", f"{first}.{surname}").encode("ascii", "ignore").decode().lower()
        yield first, surname, f"{plain}@{domain}.example", FIRMS.get(domain, domain.title())


def seed_database(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA.read_text())
        day = "2025-01-02 09:00:00"
        db.execute(
            "insert into users (user_id, username, mail_host, created, language) values (1, ?, ?, ?, 'en_US')",
            (ACCOUNT, "127.0.0.1", day),
        )
        db.execute(
            "insert into identities (user_id, changed, standard, name, email) values (1, ?, 1, ?, ?)", (day, *ME)
        )
        for number, (first, surname, address, firm) in enumerate(contacts()):
            name = f"{first} {surname}"
            card = [
                "BEGIN:VCARD", "VERSION:3.0", f"N:{surname};{first};;;", f"FN:{name}", f"ORG:{firm}",
                f"EMAIL;TYPE=INTERNET;TYPE=WORK:{address}", f"TEL;TYPE=work:01632 960{100 + number}",
                *[f"TEL;TYPE=CELL:07700 900{100 + number}"] * (number % 3 == 0), "END:VCARD",
            ]  # fmt: skip
            # Roundcube searches this column, which it fills with lower-case words stripped of most accents.
            words = f" {name} {address} {firm}".lower()
            words += unicodedata.normalize("NFD", words.replace("ø", "o")).encode("ascii", "ignore").decode()
            db.execute(
                "insert into contacts (user_id, changed, name, email, firstname, surname, vcard, words) "
                "values (1, ?, ?, ?, ?, ?, ?, ?)",
                (day, name, address, first, surname, "\r\n".join(card), words),
            )


def seed(folder):
    """Leaves Maildir and roundcube.db in the folder, and a copy of both in seeded/ for the judges."""
    seed_mail(folder / "seeded" / "Maildir")
    seed_database(folder / "seeded" / "roundcube.db")
    shutil.copytree(folder / "seeded", folder, dirs_exist_ok=True)


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
