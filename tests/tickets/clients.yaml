# Invented mails, written by a model in the layout of particular mail clients and helpdesks.
# The customer's new words hold every `keep` phrase, and no `drop` phrase.
- name: Gmail in French, with a wrapped introduction
  text: "Bonjour,\n\nComment modifier le planning d'une semaine déjà publiée ?\n\nBien cordialement,\nOdile Marchal\n\nLe lun. 2 mars 2026 à 17:40, Assistance Fernwick <\nhelp@example.com> a écrit\u00a0:\n\n> Pour changer le mot de passe, ouvrez votre profil."
  keep: [modifier le planning]
  drop: [mot de passe, Marchal, Assistance]
- name: Gmail in Spanish
  text: "Hola, ¿cómo añado un festivo al calendario?\n\nUn saludo\nMarta\n\nEl lun, 2 mar 2026 a las 17:40, Soporte (<help@example.com>) escribió:\n\n> Restablezca su contraseña."
  keep: [festivo]
  drop: [contraseña, Soporte]
- name: Gmail in Japanese
  text: "請求書はどこでダウンロードできますか。\n\n2026年3月2日(月) 17:40 Support <help@example.com>:\n\n> パスワードを再設定してください。"
  keep: [請求書]
  drop: [パスワード, Support]
- name: Gmail in Russian
  text: "Добрый день!\nКак выгрузить табель?\n\nпн, 2 мар. 2026 г. в 17:40, Support <help@example.com>:\n\n> Сбросьте пароль.\n>\n\n\n-- \nС уважением, Ирина"
  keep: [табель]
  drop: [пароль, Ирина]
- name: Gmail in Arabic
  text: "كيف أطبع الجدول؟\n\n\u202bفي الاثنين، 2 مارس 2026 في 5:40 م تمت كتابة ما يلي بواسطة \u202aSupport\u202c\u200f <\u202ahelp@example.com\u202c\u200f>:\u202c\n\n> Choose Forgot password."
  keep: [الجدول]
  drop: [password, Support]
- name: Outlook in Dutch
  text: "Kan ik een dienst splitsen?\n\nMet vriendelijke groet,\nSanne de Wit\n\nVan: Support <help@example.com>\nVerzonden: maandag 2 maart 2026 17:40\nAan: Sanne <s@example.org>\nOnderwerp: RE: Wachtwoord\n\nKies Wachtwoord vergeten."
  keep: [dienst splitsen]
  drop: [achtwoord]
- name: Outlook in Chinese
  text: "如何导出工时表？\n\n发件人: Support <help@example.com>\n发送时间: 2026年3月2日 17:40\n收件人: Li <li@example.org>\n主题: 回复: 密码\n\n请重置密码。"
  keep: [导出工时表]
  drop: [密码]
- name: Outlook with blank lines between its headers
  text: "Can breaks be unpaid?\n\n \n\nFrom: Support <help@example.com>\n\nSent: Monday, March 2, 2026 5:40 PM\n\nTo: Ola <ola@example.org>\n\nSubject: RE: Password\n\n \n\nChoose Forgot password."
  keep: [breaks be unpaid]
  drop: [assword]
- name: Outlook for Mac
  text: "Where do I set the overtime rate?\n\nFrom: Support <help@example.com>\nDate: Monday, 2 March 2026 at 17:40\nTo: Ola Berg <ola@example.org>\nSubject: Re: Password\n\nChoose Forgot password."
  keep: [overtime rate]
  drop: [assword]
- name: Samsung's mail
  text: "My shifts are not in my calendar\n\nSent from my Galaxy\n\n-------- Original message --------\nFrom: Support <help@example.com>\nDate: 02/03/2026 17:40 (GMT+00:00)\nTo: ola@example.org\nSubject: Re: Password\n\nChoose Forgot password."
  keep: [not in my calendar]
  drop: [assword, Galaxy]
- name: Yahoo, which marks no line
  text: "Do you have an Android app?\n\nYahoo Mail: Search, organise, conquer\n\n   On Monday, 2 March 2026 at 17:40:12 GMT, Support <help@example.com> wrote:  \n \n Choose Forgot password."
  keep: [Android app]
  drop: [password, conquer]
- name: Proton
  text: "Is my data kept in the EU?\n\nSent with Proton Mail secure email.\n\nOn Monday, March 2nd, 2026 at 5:40 PM, Support <help@example.com> wrote:\n\n> Choose Forgot password."
  keep: [kept in the EU]
  drop: [password, Proton]
- name: Zoho
  text: "How do I rename a role?\n\n---- On Mon, 02 Mar 2026 17:40:12 +0000 Support <help@example.com> wrote ---\n\nChoose Forgot password."
  keep: [rename a role]
  drop: [password]
- name: Lotus Notes
  text: "Please raise our seat count.\n\n\n\nFrom:\tSupport <help@example.com>\nTo:\tOla Berg/Crumb@Crumb\nDate:\t02/03/2026 17:40\nSubject:\tRe: Password\n\n\n\nChoose Forgot password."
  keep: [seat count]
  drop: [assword]
- name: GroupWise
  text: "Can leave be booked in hours?\n\n>>> Support <help@example.com> 02/03/2026 17:40 >>>\nChoose Forgot password."
  keep: [booked in hours]
  drop: [password]
- name: GMX
  text: "Wie lege ich eine zweite Filiale an?\n \n\nGesendet: Montag, 02. März 2026 um 17:40 Uhr\nVon: \"Support\" <help@example.com>\nAn: j@example.org\nBetreff: Re: Passwort\nBitte setzen Sie Ihr Passwort zurück."
  keep: [zweite Filiale]
  drop: [Passwort, Gesendet]
- name: Orange
  text: "Où sont mes factures ?\n\n> Message du 02/03/26 17:40\n> De : \"Support\" <help@example.com>\n> A : odile@example.org\n> Objet : mot de passe\n>\n> Changez le mot de passe."
  keep: [mes factures]
  drop: [mot de passe]
- name: Mutt, with the reply between the lines
  text: "* Support <help@example.com> [2026-03-02 17:40]:\n> Have you tried resetting your password?\n\nIrrelevant. The API returns 429 after ten calls.\n\n> Regards\n\n-- \nPGP: 0xDEADBEEF"
  keep: [429 after ten calls]
  drop: [password, PGP, Support]
- name: Thunderbird in German, with the reply below
  text: "Am 02.03.26 um 17:40 schrieb Support:\n> Bitte setzen Sie Ihr Passwort zurück.\n\nDas hat geklappt. Wie drucke ich den Plan?\n\nViele Grüße\nJörn"
  keep: [drucke ich den Plan]
  drop: [Passwort]
- name: an introduction with no clock, above unmarked lines
  text: "Can I merge two staff records?\n\nOn 2 March 2026, Sam from Support wrote:\n\nChoose Forgot password."
  keep: [merge two staff]
  drop: [password]
- name: a helpdesk that joined the lines
  text: "Can I lock a timesheet? Thanks, Ola On Mon, Mar 2, 2026 at 5:40 PM Support <help@example.com> wrote: > To reset your password, choose Forgot password. > > Sam"
  keep: [lock a timesheet]
  drop: [password]
- name: a helpdesk that escaped the marks
  text: "Can I hide wages from managers?\n\nOn Mon, 2 Mar 2026 at 17:40, Support &lt;help@example.com&gt; wrote:\n&gt; Choose Forgot password.\n\nAnd I can&#39;t find the audit log."
  keep: [hide wages, "can't find the audit log"]
  drop: [password]
- name: an entity that the customer asks about
  text: "Why does our name show as Lark &amp; Loaf on the rota?"
  keep: ["Lark &amp; Loaf"]
- name: the source of a mail, in quoted-printable
  text: "From: Ola <ola@example.org>\nTo: help@example.com\nSubject: =?UTF-8?Q?Caf=C3=A9_rota?=\nMIME-Version: 1.0\nContent-Type: text/plain;\n charset=UTF-8\nContent-Transfer-Encoding: quoted-printable\n\nThe caf=C3=A9 rota doesn=E2=80=99t show anybody who was added after the sta=\nrt of the month."
  keep: [café rota, start of the month]
  drop: [charset, =C3]
- name: the source of a mail in two parts
  text: "Received: from mail.example.org by mx.example.com;\n Mon, 2 Mar 2026 17:40:12 +0000\nFrom: Ola <ola@example.org>\nSubject: Holiday\nMIME-Version: 1.0\nContent-Type: multipart/alternative; boundary=\"b1\"\n\n--b1\nContent-Type: text/plain; charset=UTF-8\n\nDoes unused holiday carry over?\n--b1\nContent-Type: text/html; charset=UTF-8\n\n<div>Does unused holiday carry over?</div>\n--b1--"
  keep: [unused holiday carry over]
  drop: [b1, Received, <div]
- name: answers typed into Outlook's unmarked quotation
  text: "Hi Sam, see my answers below in red.\n\nOla\n\nFrom: Support <help@example.com>\nSent: 02 March 2026 17:40\nTo: Ola <ola@example.org>\nSubject: RE: Problem\n\nWhich device is it? The kiosk iPad\nWhat does it show? Camera not available"
  keep: [Camera not available]
- name: a reply below a bare quotation
  text: "> You can reset your password from the sign-in page.\n\nNot what I asked. I need to change the owner of the workspace."
  keep: [change the owner]
  drop: [password]
- name: Apple Mail's HTML
  text: '<html><head><meta http-equiv="content-type" content="text/html; charset=utf-8"></head><body dir="auto">Can staff see each other’s numbers?<br id="lineBreakAtBeginningOfSignature"><div dir="ltr">Sent from my iPhone</div><div dir="ltr"><br><blockquote type="cite">On 2 Mar 2026, at 17:40, Support &lt;help@example.com&gt; wrote:<br><br></blockquote></div><blockquote type="cite"><div dir="ltr"><p>Choose Forgot password.</p></div></blockquote></body></html>'
  keep: [see each other]
  drop: [password, iPhone]
- name: the HTML of Outlook on the web
  text: '<div class="elementToProof">The app logs me out every hour.</div><div id="appendonsend"></div><hr style="display:inline-block;width:98%"><div id="divRplyFwdMsg" dir="ltr"><font face="Calibri"><b>From:</b> Support &lt;help@example.com&gt;<br><b>Sent:</b> 02 March 2026 17:40<br><b>To:</b> Ola<br><b>Subject:</b> Re: Password</font><div>&nbsp;</div></div><div>Choose Forgot password.</div>'
  keep: [logs me out]
  drop: [assword]
- name: Yahoo's HTML
  text: '<html><body><div class="ydp1yahoo-style-wrap"><div dir="ltr">Is there a yearly price?</div></div><div id="yahoo_quoted_1" class="yahoo_quoted"><div><div>On Monday, 2 March 2026 at 17:40:12 GMT, Support &lt;help@example.com&gt; wrote:</div><div><br></div><div>Choose Forgot password.</div></div></div></body></html>'
  keep: [yearly price]
  drop: [password]
- name: a blockquote that only indents
  text: '<div dir="ltr">When I publish I get this<blockquote style="margin:0 0 0 40px;border:none;padding:0px"><div>FW-3002 overlapping shifts</div></blockquote><div>What now?</div></div>'
  keep: [FW-3002]
- name: a signature that Gmail marks, with no sign-off
  text: '<div dir="ltr"><div>Can I add a note to a shift</div><div><br></div><div dir="ltr" class="gmail_signature" data-smartmail="gmail_signature"><div>Crumb Bakery, wedding cakes and catering</div><div>Book your tasting today and get 10% off your first order!</div></div></div>'
  keep: [note to a shift]
  drop: [cakes, tasting]
- name: HTML of a single paragraph
  text: "<p>How do I add a <strong>break</strong> to a shift?</p>"
  keep: [add a break to a shift]
- name: an Italian disclaimer
  text: "Come cambio la partita IVA?\n\nLe informazioni contenute in questa e-mail sono riservate e destinate esclusivamente al destinatario. Se avete ricevuto questo messaggio per errore, siete pregati di cancellarlo e di avvisare il mittente."
  keep: [partita IVA]
  drop: [cancellarlo]
- name: a French disclaimer
  text: "Le badge ne marche plus.\n\nLes informations contenues dans ce courriel sont confidentielles. Si vous n'en êtes pas le destinataire, merci de le supprimer et d'en avertir l'expéditeur."
  keep: [badge]
  drop: [supprimer]
- name: a Spanish notice on personal data
  text: "No puedo fichar desde el móvil.\n\nAVISO LEGAL: De conformidad con el Reglamento (UE) 2016/679, le informamos de que sus datos serán tratados por Pan SL. Puede ejercer sus derechos de acceso, rectificación y supresión escribiendo a datos@example.org."
  keep: [fichar]
  drop: [supresión]
- name: a note on working hours
  text: "Can I set a minimum rest between shifts?\n\nMy working hours may not be your working hours. Please do not feel obliged to reply outside of your normal work schedule."
  keep: [minimum rest]
  drop: [obliged]
- name: a warning against fraud
  text: "We need a copy of the May invoice.\n\nCYBERCRIME ALERT: Our bank details will never change by email. If you receive an email saying that they have, call us before you transfer any money."
  keep: [May invoice]
  drop: [bank details]
- name: a mailing list's footer
  text: "The kiosk is an hour behind.\n\n-- \nYou received this message because you are subscribed to the Google Groups \"Support\" group.\nTo unsubscribe from this group and stop receiving emails from it, send an email to s+unsubscribe@example.com."
  keep: [hour behind]
  drop: [nsubscribe]
- name: a newsletter's footer, with no rule
  text: "Is there a charity discount?\n\nYou are receiving this email because you contacted Crumb Bakery. To unsubscribe, click here."
  keep: [charity discount]
  drop: [nsubscribe]
- name: a customer who wants to unsubscribe
  text: "Please unsubscribe me from the newsletter."
  keep: [unsubscribe me]
- name: a German banner
  text: "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Öffnen Sie keine Links oder Anhänge, wenn Sie den Absender nicht kennen.\n\nWo finde ich die Rechnung?"
  keep: [Rechnung]
  drop: [Anhänge]
- name: a signature below a rule
  text: "The leave calendar is empty.\n\n____________________\nOla Berg | Operations\nCrumb Bakery Ltd\nT: 020 7946 0000\nFollow us on Instagram"
  keep: [leave calendar]
  drop: [Instagram]
- name: a rule inside the message
  text: "Two things went wrong today.\n____________________\nThe export stops with FW-5101.\n____________________\nThe kiosk refuses every PIN."
  keep: [FW-5101, every PIN]
- name: pronouns and a role, with no sign-off
  text: "How do I give a manager two sites?\n\nOla Berg (she/her)\nHead of People & Payroll\nM: 07700 900123\nwww.crumb.example"
  keep: [two sites]
  drop: [Payroll]
- name: a name with a particle
  text: "How do I undo a publish?\n\nSanne van der Wit\nPayroll Manager\n+31 20 555 0100"
  keep: [undo a publish]
  drop: [Payroll]
- name: a short sign-off
  text: "Who can approve swaps?\n\nBR,\nMika\nPayroll and invoicing"
  keep: [approve swaps]
  drop: [invoicing]
- name: a sign-off with the name on its line
  text: "Who can see the wage report?\n\nAll the best, Ola\nCrumb Bakery, Payroll Office"
  keep: [wage report]
  drop: [Payroll]
- name: an apology for typos
  text: "cant clock out\n\nSent from a mobile device, please excuse brevity and typos."
  keep: [clock out]
  drop: [mobile device]
- name: a message that opens like a phone's footer
  text: "Hi,\nInvitations bounce.\nSent from my work address they arrive, though."
  keep: [work address]
- name: lines of a shell
  text: "The import fails\n\n> fernwick import staff.csv\n> Error: column 'email' missing\n\nany idea?"
  keep: [column 'email' missing]
- name: a date and a time before a colon
  text: "Kim's hours are wrong.\nOn 2 March 2026 at 17:40 the kiosk showed:\nAlready clocked in"
  keep: [Already clocked in]
- name: a colleague's words, typed out
  text: "On 2 March 2026 our accountant wrote:\nThe export has no employee numbers.\n\nHow do we add them?"
  keep: [employee numbers, How do we add them]
- name: a forward from an iPhone, with nothing added
  text: "Sent from my iPhone\n\nBegin forwarded message:\n\n> From: Kim <kim@example.org>\n> Date: 2 March 2026 at 08:01:00 GMT\n> To: Ola <ola@example.org>\n> Subject: app\n>\n> I get no notifications for new shifts."
  keep: [no notifications]
  drop: [iPhone]
- name: a chaser
  text: "Hi, just following up on this, we have had no response and it's getting urgent.\n\nOn Mon, 2 Mar 2026 at 17:40, Ola <ola@example.org> wrote:\n> The payroll export stops with FW-5101."
  keep: [FW-5101]
- name: a German reply that needs its thread
  text: "Das hat leider nicht geholfen.\n\nAm 02.03.26 um 17:40 schrieb Support:\n> Starten Sie das Tablet neu, wenn die PIN abgelehnt wird."
  keep: [PIN abgelehnt]
- name: a French reply that needs its thread
  text: "Bonjour,\n\nÇa ne marche toujours pas.\n\nLe 02/03/2026 à 17:40, Support a écrit :\n> Redémarrez la tablette si le code est refusé."
  keep: [code est refusé]
- name: a reply that has tried it all
  text: "I already did all of those steps twice yesterday and it made no difference whatsoever.\n\nOn Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:\n> Restart the kiosk if it refuses a PIN."
  keep: [refuses a PIN]
- name: thanks, and a new matter with no question mark
  text: "Subject: RE: RE: Locked out\n\nBrilliant, I'm in. Next thing, our VAT number is wrong on the invoices.\n\nOn Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:\n> Choose Forgot password."
  keep: [VAT number]
  drop: [Locked, password]
