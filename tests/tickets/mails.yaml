# Invented mails, written by a model in the manner of mail clients and their users.
# The customer's new words hold every `keep` phrase, and no `drop` phrase.
- name: a request below a line of thanks
  text: |
    That worked.
    Many thanks.
    Now the payroll export stops with FW-5101.

    On Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:
    > To reset your password, choose Forgot password.
  keep: [payroll export stops with FW-5101]
  drop: [password]
- name: a short request after a settled one
  text: |
    That worked. Now I need an invoice.

    On Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:
    > To reset your password, choose Forgot password.
  keep: [I need an invoice]
  drop: [password]
- name: an old subject header
  text: "Subject: Re: Forgot my password\n\nAll sorted, thanks. How do I print the rota?"
  keep: [print the rota]
  drop: [password]
- name: an old subject with no header
  text: "Password reset not working\n\nAll sorted, thanks. How do I print the rota?"
  keep: [print the rota]
  drop: [Password]
- name: an old subject above a greeting and thanks
  text: "Can't reset password\n\nHi Sam,\n\nThanks a lot!\nThat did the trick.\n\nHow do I print the rota?"
  keep: [print the rota]
  drop: [password]
- name: the settled matter is named
  text: "The password reset worked, thank you! Where do I add a second location?"
  keep: [second location]
  drop: [password]
- name: settled and new in one sentence
  text: "I can sign in again, but now the rota is empty for next week."
  keep: [rota is empty]
  drop: [sign in]
- name: a fault that came back
  text: "Reinstalling the kiosk app fixed the problem. But it is back again today."
  keep: [kiosk app, back again]
- name: what works is a part of the fault
  text: "The CSV export works again. The PDF one is blank."
  keep: [export, PDF one is blank]
- name: an old subject that the message needs
  text: "Subject: RE: Kiosk PIN refused\n\nStill the same I'm afraid."
  keep: [Kiosk PIN refused]
- name: a new subject that is the whole request
  text: "Subject: Change our VAT number\nFrom: Ola <ola@example.com>\n\nThanks,\nOla"
  keep: [Change our VAT number]
  drop: [ola@example.com]
- name: a reply below the quotation
  text: |
    On 02/03/2026 17:40, Support wrote:
    > You can download invoices under Billing.
    >
    > Sam

    Got them. Can a manager approve her own leave?

    --
    Ola Berg
    Crumb Bakery, open seven days
  keep: [approve her own leave]
  drop: [Billing, Bakery]
- name: answers between the quoted lines, below a signed note
  text: |
    Hi Sam, my answers are below.

    Regards,
    Ola

    On Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:
    > Which browser do you use?

    Firefox on a Chromebook

    > Does your password work elsewhere, and what does the page say?

    The timesheet page stays blank after I press Approve.
  keep: [Firefox on a Chromebook, timesheet page stays blank]
  drop: [password]
- name: a quotation that was wrapped again
  text: |
    Do you charge for archived staff?

    On Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:
    > If you have forgotten your password, choose the link on the sign-in page and
    enter your address
    > and we will send you a link that lasts for thirty minutes from when you ask for
    the password mail.
  keep: [archived staff]
  drop: [password, address]
- name: an error that the customer marks as a quotation
  text: "Our accountant opened the payroll export this morning and it says:\n\n> FW-5101 employee id missing\n\nWhat should she change?"
  keep: [FW-5101, What should she change]
- name: a helpdesk's line above its notification
  text: |
    Can two people share one shift?

    ##- Please type your reply above this line -##
    Your request (4411) has been updated.
    Sam (Support), Mar 2, 17:40
    To reset your password, choose Forgot password.
  keep: [share one shift]
  drop: [password]
- name: Outlook in German
  text: |
    Guten Tag,

    wie kann ich den Dienstplan drucken?

    Mit freundlichen Grüßen
    Jörn Tamm
    Tamm Bäckerei GmbH | Sitz der Gesellschaft: Kiel

    Von: Support <help@example.com>
    Gesendet: Montag, 2. März 2026 17:40
    An: Jörn Tamm <j@example.org>
    Betreff: AW: Passwort

    Bitte setzen Sie Ihr Passwort zurück.
  keep: [Dienstplan drucken]
  drop: [Passwort, Bäckerei]
- name: Outlook on a phone
  text: "Where is the holiday balance shown\r\n\r\nGet Outlook for iOS<https://aka.example/o0ukef>\r\n________________________________\r\nFrom: Support <help@example.com>\r\nSent: Monday, March 2, 2026 5:40:12 PM\r\nTo: Ola <ola@example.org>\r\nSubject: Re: Password\r\n\r\nChoose Forgot password."
  keep: [holiday balance]
  drop: [assword, Outlook]
- name: Apple Mail, which marks the introduction too
  text: "Is overtime paid weekly?\n\nSent from my iPhone\n\n> On 2 Mar 2026, at 17:40, Support <help@example.com> wrote:\n> \n> \uFEFFChoose Forgot password."
  keep: [overtime]
  drop: [password, iPhone]
- name: a forwarded mail holds the request
  text: |
    Could you look at this one from our Leeds shop please?

    ---------- Forwarded message ---------
    From: Kim <kim@example.org>
    Date: Mon, 2 Mar 2026 at 08:01
    Subject: tablet
    To: Ola <ola@example.org>

    The kiosk says I am outside the geofence.
  keep: [outside the geofence]
  drop: [kim@example.org]
- name: a reply to a mail that was once forwarded
  text: |
    Understood. What does the Plus plan cost per person?

    From: Support <help@example.com>
    Sent: 2 March 2026 17:40
    To: Ola <ola@example.org>
    Subject: RE: FW: tablet

    Widen the geofence.
  keep: [Plus plan]
  drop: [geofence]
- name: Gmail's HTML
  text: '<div dir="ltr"><div>Hi Sam,</div><div><br></div><div>How do I <b>copy</b> last week&#39;s rota?</div><div><br></div><span class="gmail_signature_prefix">-- </span><br><div class="gmail_signature">Ola Berg<br>Crumb Bakery</div></div><br><div class="gmail_quote"><div class="gmail_attr">On Mon, 2 Mar 2026 at 17:40, Support &lt;<a href="mailto:help@example.com">help@example.com</a>&gt; wrote:<br></div><blockquote class="gmail_quote">Choose Forgot password.<blockquote>I forgot my password</blockquote></blockquote></div>'
  keep: ["How do I copy last week's rota?"]
  drop: [password, Bakery, <]
- name: Outlook's HTML
  text: |
    <html xmlns:o="urn:schemas-microsoft-com:office:office"><head><style><!-- p.MsoNormal {margin:0cm} --></style></head>
    <body><div class="WordSection1"><p class="MsoNormal">Hello,<o:p></o:p></p><p class="MsoNormal">&nbsp;</p>
    <p class="MsoNormal">We need to add a new
    starter to two locations.<o:p></o:p></p><p class="MsoNormal">Kind regards</p><p class="MsoNormal">Ola Berg</p>
    <table><tr><td><img src="cid:image001.png" alt="Best bakery award"></td><td><p>Crumb Bakery</p><p>Wedding cakes made to order</p></td></tr></table>
    <div style="border-top:solid #E1E1E1 1.0pt"><p class="MsoNormal"><b>From:</b> Support &lt;help@example.com&gt;<br><b>Sent:</b> 02 March 2026 17:40<br><b>To:</b> Ola<br><b>Subject:</b> RE: Password</p></div>
    <p>Choose Forgot password.</p></div></body></html>
  keep: [add a new starter to two locations]
  drop: [assword, cakes, margin, award]
- name: HTML with the reply below a quotation
  text: '<div class="moz-cite-prefix">On 02/03/2026 17:40, Support wrote:<br></div><blockquote type="cite"><p>Choose Forgot password.</p></blockquote><p>Two more things:</p><ol><li>Can I print the rota?</li><li>Can I pay by card?</li></ol>'
  keep: ["1. Can I print the rota?", "2. Can I pay by card?"]
  drop: [password]
- name: HTML with no outer element
  text: 'Hello,<br><br>Can I pay by bank transfer?<br><br>Thanks<br>Ola<span style="display: none">newsletter preview</span>'
  keep: [bank transfer]
  drop: [<, newsletter]
- name: markup that the customer pasted
  text: "Why does the embedded rota not load?\n\n<div class=\"rota\"><script src=\"/embed.js\"></script></div>"
  keep: [<script src="/embed.js">]
- name: a disclaimer with no sign-off, wrapped
  text: |
    How do I change our card?

    The information in this message is intended for the addressee only and may be
    legally privileged. Any disclosure or copying is prohibited. If you received it
    in error, tell the sender and delete your account of it.
  keep: [change our card]
  drop: [addressee, delete]
- name: a disclaimer on the next line
  text: "Please add a second admin to our workspace.\nThis email and any attachments are confidential. If you are not the intended recipient, delete it."
  keep: [second admin]
  drop: [confidential, delete]
- name: a question in a footer
  text: "Can staff swap shifts without approval?\n\nThanks,\nOla\n\nDo you really need to print this email?"
  keep: [swap shifts]
  drop: [print]
- name: a question in a footer, with no sign-off
  text: "Staff cannot see next week.\n\nP Please consider the environment. Do you really need to print this e-mail?"
  keep: [next week]
  drop: [print, environment]
- name: an advertisement below the name
  text: "How do I export timesheets?\n\nBest,\nOla Berg\nCrumb Bakery\n\nPlanning a wedding? Have you seen our cakes?\nWe are hiring!"
  keep: [export timesheets]
  drop: [wedding, hiring]
- name: banners above the message
  text: |
    You don't often get email from ola@example.org. Learn why this is important<https://aka.example/x>
    CAUTION: This email originated from outside of the organization. Do not click links or open attachments unless you recognize the sender and know the content is safe.
    The rota will not publish.
  keep: [rota will not publish]
  drop: [CAUTION, attachments, often]
- name: a customer who asks about a disclaimer
  text: 'How can I put "This email is confidential and intended solely for the named recipient" on our rota mails?'
  keep: [confidential, rota mails]
- name: a customer who shows a disclaimer
  text: "Our lawyer wants this text under each payslip:\n\nThis message is confidential. If you are not the intended recipient, delete it.\n\nWhere does that go?"
  keep: [confidential, Where does that go]
- name: a privacy incident is no disclaimer
  text: "Urgent!\n\nA confidential payslip went to the wrong recipient by mistake. The disclosure was unauthorised and the link has to be revoked."
  keep: [wrong recipient, revoked]
- name: a second message below the first one's signature
  text: "The rota will not publish.\n\nThanks,\nOla Berg\nCrumb Bakery\n\nI have just seen that it says FW-3002."
  keep: [will not publish, FW-3002]
  drop: [Bakery]
- name: an error code below the signature
  text: "The export stops.\n\nRegards,\nOla\n\nFW-5101: employee id missing"
  keep: [FW-5101]
- name: a capitalised line that is no name
  text: "Which report shows hours for each site?\n\nWe tried these:\n\nWeekly Summary\nLabour Cost"
  keep: [Weekly Summary, Labour Cost]
- name: a short capitalised message below a subject
  text: "Help\n\nForgot Password"
  keep: [Forgot Password]
- name: thanks in the middle of the story
  text: "Hi,\nThanks!\nOur Leeds shop opens in May\nand needs its own rota.\nOla"
  keep: [Leeds shop, its own rota]
- name: a form's fields
  text: "Name: Ola Berg\nEmail: ola@example.org\nMessage: The kiosk camera is black."
  keep: [kiosk camera is black]
- name: dates that look like headers
  text: "Please book this leave for Kim.\nFrom: 3 May\nTo: 9 May"
  keep: [3 May, 9 May]
- name: something else does not work now
  text: "That worked. Now the payroll export doesn't work.\n\nOn Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:\n> Choose Forgot password."
  keep: [payroll export]
  drop: [password]
- name: the headers of a request that the customer shows
  text: "Host: api.example.com\nContent-Type: text/plain\nAuthorization: none\n\nWhy is this refused?"
  keep: [api.example.com, refused]
- name: an amendment to what worked
  text: "The calendar link worked perfectly, thanks. And on Android?"
  keep: [calendar, Android]
