from datetime import datetime
from functools import wraps

from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from seats import booking
from seats.booking import tellwell
from seats.models import Seat


def signed_in(view):
    """A real site would use its accounts, and `str(request.user.pk)` as the recipient's id."""

    @wraps(view)
    def wrapper(request, **arguments):
        person = request.session.get("person")
        return view(request, person, **arguments) if person else render(request, "sign_in.html")

    return wrapper


@require_POST
def sign_in(request):
    request.session["person"] = slugify(request.POST.get("name", ""))[:50]
    return redirect("home")


@signed_in
def home(request, person):
    page = {
        "person": person,
        "seats": Seat.objects.order_by("starts_at"),
        "access": tellwell.get_settings(person)["access"],
        "unread": tellwell.count_unread(person),
    }
    return render(request, "home.html", page)


@require_POST
@signed_in
def connect(request, person):
    link = tellwell.make_link(person)["url"]
    return render(request, "connect.html", {"link": link, "token": link.partition("?start=")[2]})


@signed_in
def inbox(request, person):
    entries = tellwell.view_inbox(person)["items"]
    tellwell.mark_read(person, [entry["id"] for entry in entries])
    entries = [entry | {"at": datetime.fromisoformat(entry["at"])} for entry in entries]
    return render(request, "inbox.html", {"entries": entries})


@require_POST
@signed_in
def book(request, person, seat_id):
    booking.book(get_object_or_404(Seat.objects.select_for_update(), id=seat_id), person)
    return redirect("home")


@require_POST
@signed_in
def give_up(request, person, seat_id):
    booking.give_up(get_object_or_404(Seat.objects.select_for_update(), id=seat_id, holder=person))
    return redirect("home")
