"""Invented texts for exporting a model: some calibrate int8, others check the result."""

CALIBRATION = (
    "How do I reset my password?",
    "error 401",
    "Billing > Invoices\nInvoices are issued on the 1st of each month and are due within 30 days. "
    "To change the VAT number, open Settings, choose Billing, and press Edit. A refund of $49.99 "
    "takes 5-10 business days to reach your card.",
    "Install the desktop app\n1. Download the installer (64-bit).\n2. Run it as an administrator."
    "\n3. When asked, enter your licence key.\n\nIf Windows shows 0x80070005, turn off the "
    "antivirus scanner and try again. Version 3.10.2 or later is required on macOS.",
    "Hi team,\n\nsince yesterday's update NOTHING syncs!! I've tried logging out, clearing the "
    "cache, even a different phone. We have 40 people who can't work. Please help asap.\n\nThanks",
    "2026-01-07 09:14:55,120 ERROR [main] org.example.db.Pool: Connection refused (port=5432)\n"
    "java.lang.IllegalStateException: pool is closed\n\tat org.example.db.Pool.get(Pool.java:88)\n"
    "\tat org.example.App.run(App.java:214)\nCaused by: java.net.SocketTimeoutException",
    "Plan | Seats | Storage | Price\nStarter | 5 | 10 GB | €12\nTeam | 50 | 1 TB | €99\n"
    "Enterprise | unlimited | custom | ask sales",
    'curl -X POST https://api.example.com/v2/items -H "Accept: application/json" '
    '-d \'{"name": "<item-name>", "tags": ["a", "b"]}\'\n\nfor (i = 0; i < n; i++) { x += y[i]; }',
    "An applicant who disagrees with the decision may appeal in writing within sixty days. The "
    "tribunal shall consider whether the evidence was sufficient, and may remit the case. Nothing "
    "in this section limits any right conferred by statute, nor the duty to keep records.",
    "In a randomised trial of 212 adults, the treated group had lower blood pressure than controls "
    "(mean difference 4.1 mmHg, 95% CI 2.0 to 6.2; p < 0.001). Protein expression in liver cells "
    "was unchanged, which suggests that the mechanism is not metabolic.",
    "We went hiking last weekend and the kids loved it, although it rained the whole way back. "
    "Next summer I'd like to visit my sister in Lisbon and finally learn to surf.",
    "Die Lieferung dauert zwei Werktage. La facture est envoyée par courriel. 订单付款后寄出。"
    "Гарантия действует два года. パスワードを変更してください。",
)
CALIBRATION_PAIRS = tuple(
    (question, text)
    for question in (CALIBRATION[0], "Refunds reach your card within ten days.")
    for text in CALIBRATION
)

CHECK = (
    "printer offline",
    "  Why was I charged TWICE for order #88231?  ",
    "Sign-in > Single sign-on\nAsk your administrator to upload the new SAML certificate, then "
    "sign in again. Error SSO-17 means that the clock on the server is more than 5 minutes off.",
    "Le café où nous déjeunons est fermé; 환불은 칠 일 이내에 처리됩니다.",
    # Longer than most models take, so that truncation is checked too.
    " ".join(f"Step {n}: open panel {n * 7}, tighten the screw and close it." for n in range(60)),
)
CHECK_PAIRS = (
    *((CHECK[0], text) for text in CHECK[1:]),
    ("What does error SSO-17 mean?", CHECK[2]),
    ("The shop opens at nine on weekdays.", "The shop does not open on weekdays."),
    ("The shop opens at nine on weekdays.", "The shop is open on Monday mornings."),
)
